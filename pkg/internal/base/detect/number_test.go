package detect_test

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

// card returns a number that starts with prefix and has a valid check digit.
func card(prefix string, length int) string {
	number, sum := (prefix + strings.Repeat("2718", 5))[:length-1], 0
	for i, d := range number {
		n := int(d-'0') * (1 + (len(number)-i)%2)
		sum += n/10 + n%10
	}
	return number + strconv.Itoa((10-sum%10)%10)
}

// grouped splits text into groups of these sizes, and of the last size from then on.
func grouped(text, separator string, sizes ...int) string {
	var groups []string
	for i := 0; text != ""; i++ {
		n := min(sizes[min(i, len(sizes)-1)], len(text))
		groups, text = append(groups, text[:n]), text[n:]
	}
	return strings.Join(groups, separator)
}

func TestCards(t *testing.T) {
	for prefix, length := range map[string]int{"4": 16, "51": 16, "2221": 16, "34": 15, "37": 15, "36": 14, "6011": 16, "65": 16, "3528": 16, "62": 16, "2200": 16} {
		number := card(prefix, length)
		check(t, detect.Card, "⟦"+number+"⟧", "⟦"+grouped(number, " ", 4)+"⟧", number[:length-1]+string('0'+(number[length-1]-'0'+1)%10))
	}
	visa, long, maestro := card("4", 16), card("4", 19), card("67", 16)
	spaced := grouped(visa, " ", 4)
	check(t, detect.Card,
		"⟦"+grouped(visa, "-", 4)+"⟧", "⟦"+grouped(visa, ".", 4)+"⟧", "⟦"+grouped(visa, "\u00a0", 4)+"⟧", "⟦"+grouped(visa, "\u202f", 4)+"⟧",
		"⟦"+grouped(card("37", 15), " ", 4, 6, 5)+"⟧", "⟦"+grouped(card("36", 14), "-", 4, 6, 4)+"⟧",
		"⟦"+spaced+"⟧ 12/29", "⟦"+spaced+"⟧ 1229 000", "⟦"+visa+"⟧ 123", "01/02/2026 ⟦"+spaced+"⟧", "⟦"+spaced+"⟧ ⟦"+spaced+"⟧ ⟦"+spaced+"⟧",
		"id,card\n7,⟦"+visa+"⟧,12/29\n", "order,⟦"+visa+"⟧", "+⟦"+visa+"⟧\n-⟦"+visa+"⟧", "Card no.⟦"+visa+"⟧.", "card-⟦"+visa+"⟧", "amount⇒⟦"+visa+"⟧",
		"⟦"+grouped(long, " ", 4)+"⟧", "cardNumber⇒⟦"+long+"⟧", "PAN: ⟦"+card("4", 13)+"⟧", "credit_card=⟦"+maestro+"⟧", "⟦"+grouped(maestro, " ", 4)+"⟧",
		long, maestro, "span⇒"+long, "discard: "+long, card("4", 13), card("1", 16), card("9", 16),
		"0."+visa, visa+".5", "x"+visa, visa+"f", "id_"+visa, "= -"+visa, "/photos/"+visa, visa+".jpg", "userId⇒"+visa, "Order #"+visa,
		"1000 2000 "+spaced, spaced+" 7b00 8400 8d00", spaced+"7", "9-"+grouped(visa, "-", 4), visa[:4]+" "+visa[4:8]+"-"+visa[8:12]+" "+visa[12:],
	)
}

func TestWhatStandsAroundACard(t *testing.T) {
	number := card("4", 16)
	found, dashed := "⟦"+number+"⟧", grouped(number, "-", 4)
	check(t, detect.Card,
		found+"-12/27", "⟦"+dashed+"⟧-12/27", number+"-1227", "x*"+number, number+"_v2", "a__"+number,
		"Order "+dashed, "order_id: "+dashed, "id_str⇒"+number, "order:\n  number: "+number, "order_ids = [1, "+number+"]",
		"Order ⟦"+grouped(number, " ", 4)+"⟧", "id: ⟦"+dashed+"⟧", "Card for the order: ⟦"+dashed+"⟧", "Order 17 "+found, "Order\n"+found, "Order:\n"+found,
		"id: 7\nnumber: "+found, "id:\nnumber: "+found, "id=7 value="+found, "order [Ann, "+found+"]", "ids [1], 2, "+found, "name,order_id\nAnn,"+found,
		"order\x1b[0m\n7,"+found,
	)
}

// iban gives an account its country and check digits.
func iban(country, account string) string {
	var digits strings.Builder
	for _, c := range account + country + "00" {
		n, _ := strconv.ParseInt(string(c), 36, 0)
		fmt.Fprint(&digits, n)
	}
	n, _ := new(big.Int).SetString(digits.String(), 10)
	return fmt.Sprintf("%s%02d%s", country, 98-n.Mod(n, big.NewInt(97)).Int64(), account)
}

func TestIBANs(t *testing.T) {
	german, british := madeup.Value(detect.IBAN), iban("GB", "WEST12345698765432")
	for _, number := range []string{german, british, iban("NO", "86011117947"), iban("MT", "MALTZZZZZZZZZZZZZZZZZZZZZZZ"), iban("FR", "20041010050500013M02606")} {
		check(t, detect.IBAN, "⟦"+number+"⟧", "to ⟦"+grouped(number, " ", 4)+"⟧ EUR 100", "⟦"+grouped(number, "-", 4)+"⟧", "⟦"+grouped(number, "\u00a0", 4)+"⟧")
	}
	check(t, detect.IBAN,
		"iban⇒⟦"+strings.ToLower(british)+"⟧", "IBAN: ⟦"+strings.ToLower(german)+"⟧", "⟦"+german+"⟧ ⟦"+british+"⟧ ⟦"+german+"⟧", "FR24 IBAN ⟦"+german+"⟧",
		"⟦"+grouped(german, " ", 4, 8, 10)+"⟧",
		strings.ToLower(german), german[:21]+"1", german+"0", "X"+german, german[:21],
		iban("DE", "37040044053201300"), iban("ZZ", "370400440532013000"), iban("BE", "A3F09C7D21EE"),
	)
}

func TestSocialSecurityNumbers(t *testing.T) {
	dashed := madeup.Value(detect.USSSN)
	bare, spaced := strings.ReplaceAll(dashed, "-", ""), strings.ReplaceAll(dashed, "-", " ")
	check(t, detect.USSSN,
		"Ada,⟦"+dashed+"⟧,1815", "it is ⟦"+spaced+"⟧.", "ssn⇒⟦"+bare+"⟧", "employeeSSN⇒⟦"+bare+"⟧", "SSN: ⟦"+bare+"⟧", "ssn-⟦"+dashed+"⟧",
		"Her social security number is ⟦"+bare+"⟧", `"social_security_no": "⟦`+bare+`⟧"`, "SSN ⟦"+spaced+"⟧ 1815",
		bare, "id⇒"+bare, "classn⇒"+bare, "ssn⇒"+bare+"0", "ssn\n"+bare, "12 "+spaced+" 7", "Order "+dashed,
		"1"+dashed, dashed+"1", "1-"+dashed, dashed+"-1", dashed[:6]+" "+dashed[7:],
		"000"+dashed[3:], "666"+dashed[3:], "900"+dashed[3:], dashed[:4]+"00"+dashed[6:], dashed[:7]+"0000",
	)
}

func TestIdsHashesAndTimesPass(t *testing.T) {
	r := seeded()
	for range 2000 {
		hash := fmt.Sprintf("%016x%016x%016x%016x", r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64())
		uuid := grouped(hash[:32], "-", 8, 4, 4, 4, 12)
		now := 1_600_000_000_000_000_000 + r.Int64N(4e17)
		for _, text := range []string{
			uuid, strings.ToUpper(uuid), hash, hash[:40], hash[:12], "sha256:" + hash, "tab-" + hash[:32], "sess_" + strings.ToUpper(hash[:26]),
			grouped(fmt.Sprintf("%016d%016d", r.Int64N(1e16), r.Int64N(1e16)), "-", 8, 4, 4, 4, 12),
			fmt.Sprint(1e16 + r.Int64N(9e18)), fmt.Sprint(1e16 + r.Int64N(9e16)), // Snowflakes.
			fmt.Sprint(now, now/1e3, now/1e6, now/1e9), fmt.Sprintf("2026%010d", r.Int64N(1e10)), "2026-03-01T10:15:00.123456789+05:30",
			fmt.Sprintf("112-%07d-%07d", r.IntN(1e7), r.IntN(1e7)), fmt.Sprint(r.Float64(), 1000*r.NormFloat64()),
			"golang.org/x/sys@v0.0.0-20260301101500-" + hash[:12], "v1.2.3+20260301101500",
			`"integrity": "sha512-` + madeup.OfKind(r, "Azure storage key") + `=="`, "[redacted:secret] [redacted:email]",
		} {
			if got := finds(detect.All, text, ""); got != nil {
				t.Fatalf("found %+v in %s", got, text)
			}
		}
	}
}
