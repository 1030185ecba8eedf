package detect

const (
	shortestCard = 13
	longestCard  = 19
)

// issuer is a card network: the length of most of its numbers, and the range of the others.
type issuer struct {
	name               string
	usual, least, most int
}

// issuerOf goes by a number's first four digits. The ranges follow
// https://github.com/braintree/credit-card-type/blob/0bac61c/src/lib/card-types.ts.
func issuerOf(first int) issuer {
	switch two := first / 100; {
	case first/1000 == 4:
		return issuer{"Visa", 16, 13, 19}
	case two >= 51 && two <= 55, first >= 2221 && first <= 2720:
		return issuer{"Mastercard", 16, 16, 16}
	case two == 34, two == 37:
		return issuer{"American Express", 15, 15, 15}
	case first >= 3000 && first <= 3059, two == 36, two == 38, two == 39:
		return issuer{"Diners Club", 14, 14, 19}
	case first == 6011, first >= 6440 && first <= 6599:
		return issuer{"Discover", 16, 16, 19}
	case first >= 3528 && first <= 3589:
		return issuer{"JCB", 16, 16, 19}
	case two == 62:
		return issuer{"UnionPay", 16, 14, 19}
	case first >= 2200 && first <= 2204:
		return issuer{"Mir", 16, 16, 19}
	case two == 50, two >= 56 && two <= 69, first >= 8100 && first <= 8171:
		// Maestro and the national networks are spread too widely for a bare number to count.
		return issuer{"payment card", 0, 13, 19}
	}
	return issuer{}
}

// cardIssuer returns the issuer of a number whose range, length and check digit hold.
func cardIssuer(number []byte) (issuer, bool) {
	by := issuerOf(decimal(number[:4]))
	return by, len(number) >= by.least && len(number) <= by.most && passesLuhn(number)
}

func passesLuhn(number []byte) bool {
	const doubled = "0246813579"
	sum := 0
	for i, d := range number {
		if (len(number)-i)%2 == 0 {
			d = doubled[d-'0']
		}
		sum += int(d - '0')
	}
	return sum%10 == 0
}

// bareCard reads digits that have no separators. One number in ten passes the check, so
// what stands around it decides too.
func (s *scan) bareCard(start, end int) {
	by, ok := cardIssuer(s.text[start:end])
	if !ok || !s.standsAlone(start, end) {
		return
	}
	if s.isBehind(start, namesCard) || end-start == by.usual && !namesOtherNumber(s.ownName(start)) && !s.inPathOrSum(start, end) {
		s.report(Card, by.name, start, end)
	}
}

func namesCard(n name) bool {
	return n.endsWithWord("card", "cards", "creditcard", "debitcard", "pan", "cc", "ccn", "visa", "mastercard", "amex", "maestro")
}

func namesOtherNumber(n name) bool {
	return n.endsWithWord("id", "ids", "uid", "order", "invoice", "tracking", "serial", "imei", "seed", "nonce", "hash",
		"time", "timestamp", "ts", "size", "bytes", "offset", "inode")
}

// namesOrder knows the few names that excuse even a number with dashes.
func namesOrder(n name) bool {
	n.trim("ids", "id")
	return n.endsWithWord("order", "invoice", "tracking", "sku") && !n.contains("card", "pay", "paid")
}

// inPathOrSum reports whether a number has a sign, an operator or a bare point before it, or is a file's name.
func (s *scan) inPathOrSum(start, end int) bool {
	switch s.at(start - 1) {
	case '/':
		return true
	case '*':
		return s.isFactor(start, end)
	case '-', '+':
		return start > 1 && s.at(start-2) != '\n' // At the start of a line it is a diff's mark.
	case '.':
		return !isLetter(s.at(start - 2))
	}
	return s.at(end) == '.' && isLower(s.at(end+1))
}

// groupedCard reads a number that is written in groups, of which the first has four digits.
func (s *scan) groupedCard(start int) {
	// A year or a code may stand next to a card, but a long row of groups is a table.
	if start < s.ends[Card] || s.placeInRow(start) > 1 {
		return
	}
	by, end, ok := s.cardInGroups(start)
	if ok && s.standsAlone(start, end) && !s.rowGoesOn(end) && (s.at(start+4) != '-' || !namesOrder(s.ownName(start))) {
		s.report(Card, by.name, start, end)
	}
}

// cardInGroups returns the longest valid number at start. An expiry or a code may follow it.
func (s *scan) cardInGroups(start int) (by issuer, end int, ok bool) {
	if issuerOf(decimal(s.text[start:start+4])).name == "" {
		return by, 0, false
	}
	var room [longestCard]byte
	number, i := append(room[:0], s.text[start:start+4]...), start+4
	for mark := s.at(i); s.at(i) == mark; {
		from := i + s.separator(i)
		if mark == '.' {
			from++
		}
		i = s.digits(from, 7)
		if !isNextGroup(len(number), i-from) {
			break
		}
		number = append(number, s.text[from:i]...)
		if len(number) < shortestCard {
			continue
		}
		if found, valid := cardIssuer(number); valid && (len(number) >= 16 || found.usual == len(number) || found.usual == 0) {
			by, end, ok = found, i, true
		}
	}
	return by, end, ok
}

// isNextGroup knows the groupings 4-4-4-4, with less or three more at the end, 4-6-5 and 4-6-4.
func isNextGroup(read, next int) bool {
	switch read {
	case 4:
		return next == 4 || next == 6
	case 8:
		return next == 4
	case 10:
		return next == 4 || next == 5
	case 12:
		return next >= 2 && next <= 4
	case 16:
		return next == 3
	}
	return false
}

// placeInRow returns how many groups of four digits came just before the one at i, since the last card.
func (s *scan) placeInRow(i int) int {
	gap := i - s.groupEnd
	if s.groupEnd > 0 && (gap == s.separator(s.groupEnd) || gap == 1 && s.at(s.groupEnd) == '.') {
		s.groups++
	} else {
		s.groups = 0
	}
	s.groupEnd = i + 4
	return s.groups
}

// rowGoesOn reports whether three more groups of four, as in a table or a hex dump, follow end and are no card.
func (s *scan) rowGoesOn(end int) bool {
	for i := end; i < end+15; i += 5 {
		if s.at(i) != ' ' || s.run(i+1, s.hex, 5) != i+5 {
			return false
		}
	}
	if s.digits(end+1, 4) < end+5 {
		return true
	}
	_, _, another := s.cardInGroups(end + 1)
	return !another
}
