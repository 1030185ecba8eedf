package detect

import "strings"

// The countries of SWIFT's registry, each with the length of its numbers, as
// https://github.com/arthurdejong/python-stdnum/blob/0311daa/stdnum/iban.dat has them.
const (
	ibansOfDigits = "AE23 AT20 BA20 BE16 BI27 CR22 CZ24 DE22 DJ27 DK18 EE20 EG29 ES24 FI18 FO18 GL18 HR21 HU28 IL23 IS26 " +
		"LT20 LY25 ME22 MN20 MR27 NO15 PL28 PT25 RS22 SD18 SE24 SI19 SK24 SO23 ST25 TL23 TN24 VA22 XK20"
	ibansWithLetters = "AD24 AL28 AZ28 BG22 BH22 BR29 BY28 CH21 CY28 DO28 FK18 FR27 GB22 GE22 GI23 GR27 GT28 IE22 IQ23 IT27 " +
		"JO30 KW30 KZ20 LB28 LC32 LI21 LU20 LV21 MC27 MD24 MK19 MT31 MU30 NI28 NL18 OM23 PK24 PS29 QA29 RO24 RU33 SA24 " +
		"SC31 SM27 SV28 TR26 UA29 VG24"
)

type ibanLayout struct {
	length     uint8
	hasLetters bool
}

// ibanLayouts goes by the two letters of a country.
type ibanLayouts [26][26]ibanLayout

func (t *ibanLayouts) fill() {
	for _, list := range []string{ibansOfDigits, ibansWithLetters} {
		for entry := range strings.FieldsSeq(list) {
			t[entry[0]-'A'][entry[1]-'A'] = ibanLayout{uint8(decimal([]byte(entry[2:]))), list == ibansWithLetters}
		}
	}
}

// iban reads the account number whose country is at start. In lower case it counts only behind its name.
func (s *scan) iban(start int) {
	if start < s.ends[IBAN] || !s.startsWord(start) {
		return
	}
	layout := s.ibans[lower(s.text[start])-'a'][lower(s.text[start+1])-'a']
	if start >= s.ibanRead {
		s.ibanTries = 0
	}
	// A number may stand just after a false start, but a row of false starts is not read over and over.
	if layout.length == 0 || s.ibanTries == 2 {
		return
	}
	end, ok := s.ibanEnd(start, layout)
	s.ibanRead, s.ibanTries = max(s.ibanRead, end), s.ibanTries+1
	if !ok || isAlnum(s.at(end)) {
		return
	}
	if mixOf(s.text[start:end]).lower && !s.isBehind(start, func(n name) bool { return n.contains("iban") }) {
		return
	}
	s.ibanRead = end
	s.report(IBAN, "", start, end)
}

// ibanEnd returns how far a number has its country's layout, and whether it is whole and its check digits hold.
// They are those of ISO 7064: with its first four characters moved to its end, it leaves 1 when divided by 97.
func (s *scan) ibanEnd(start int, layout ibanLayout) (end int, ok bool) {
	i, rest := start+4, uint64(0)
	for n := range int(layout.length) - 4 {
		if !isAlnum(s.at(i)) {
			i += s.separator(i)
		}
		b := s.at(i)
		if !isDigit(b) && (!layout.hasLetters || !isLetter(b)) {
			return i, false
		}
		if rest = appendIBANDigit(rest, b); n%4 == 3 {
			rest %= 97
		}
		i++
	}
	for _, b := range s.text[start : start+4] {
		rest = appendIBANDigit(rest, b)
	}
	return i, rest%97 == 1
}

// appendIBANDigit counts A as 10 and Z as 35.
func appendIBANDigit(n uint64, b byte) uint64 {
	if isDigit(b) {
		return n*10 + uint64(b-'0')
	}
	return n*100 + uint64(lower(b)-'a') + 10
}
