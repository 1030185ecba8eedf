package inspect

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

// In these shapes a value's name is marked with ! where it must be found.
func TestJSONGivesTheSameFindsAsAValueAndAsAText(t *testing.T) {
	secret := madeup.OfKind(rand.New(rand.NewPCG(1, 2)), "AWS secret access key")
	values := strings.NewReplacer("!", "", "AWSKEY", secret, "SHORT", "4"+strings.Repeat("2", 12))
	marked := regexp.MustCompile(`"?!([A-Z]+)"?`)
	detectors := map[string]string{"AWSKEY": "secret", "TOKEN": "secret", "SHORT": "card", "CARD": "card", "SSN": "us_ssn"}
	for _, shape := range []string{
		`{"name":"AWS_SECRET_ACCESS_KEY","value":"!AWSKEY"}`,
		`[{"key":"AWS_SECRET_ACCESS_KEY","value":"!AWSKEY"}]`,
		`{"AWS_SECRET_ACCESS_KEY":{"value":"!AWSKEY"}}`,
		`{"Name":"/prod/aws_secret_access_key","Type":"SecureString","Value":"!AWSKEY"}`,
		`["aws","configure","set","aws_secret_access_key","!AWSKEY"]`,
		`[` + strings.Repeat(`"word",`, 50) + `"aws_secret_access_key","!AWSKEY"]`,
		`{"SecretAccessKey":[` + strings.Repeat(`"!AWSKEY",`, 9) + `"!AWSKEY"]}`,
		`{"user":"!TOKEN","pass":"!AWSKEY"}`,
		`{"digest":"AWSKEY"}`,
		`{"card":{"number":"!SHORT"}}`,
		`{"card":true,"count":SHORT}`,
		`{"ssn":["!SSN","!SSN"]}`,
		`{"ssn":["n/a",null,` + strings.Repeat(`!SSN,`, 99) + `!SSN],"other":[1,SSN]}`,
		`{"ssn":{"!SSN":1}}`,
		`{"name":"ssn","value":!SSN}`,
		`{"\u0073sn":!SSN}`,
		`{"order":{"number":CARD}}`,
		`{"order_ids":[1,CARD],"id_str":"CARD"}`,
		`{"order_ids":[` + strings.Repeat(`"CARD",`, 99) + `CARD],"n":[1,!CARD]}`,
		`{"id":7,"number":!CARD}`,
		`{"type":"order","value":!CARD}`,
		`{"order":{"卡号":!CARD}}`,
		`{"order":["Ann",!CARD]}`,
		`{"ids":[1,{"n":!CARD}]}`,
	} {
		var indented bytes.Buffer
		given := filled(values.Replace(shape))
		if err := json.Indent(&indented, []byte(given), "\t\t", "    "); err != nil {
			t.Fatal(shape, err)
		}
		want := marked.ReplaceAllStringFunc(shape, func(mark string) string { return `"[redacted:` + detectors[strings.Trim(mark, `"!`)] + `]"` })
		want = filled(values.Replace(want))
		if got, _ := redacted(t, searching(), resultOf(`"structuredContent":`+given)); got != resultOf(`"structuredContent":`+want) {
			t.Errorf("as a value, %s gives %s", shape, got)
		}
		if got, _ := redacted(t, searching(), textResult(given)); got != textResult(want) {
			t.Errorf("as a text, %s gives %s", shape, got)
		}
		for _, message := range []string{resultOf(`"structuredContent":` + indented.String()), textResult(indented.String())} {
			if got, _ := redacted(t, searching(), message); strings.Count(got, "[redacted:") != strings.Count(shape, "!") {
				t.Errorf("indented, %s gives %s", shape, got)
			}
		}
	}
}

func TestTheOutermostKeyIsAName(t *testing.T) {
	for _, c := range []struct {
		key, value string
		finds      int
	}{
		{"ssn", `SSN`, 1},
		{"ssn", `{"value":"SSN","other":SSN}`, 1},
		{"ssn", `[` + strings.Repeat(`SSN,`, 99) + `SSN]`, 100},
		{"", `{"\u0073sn":[` + strings.Repeat(`0,`, 99) + `SSN]}`, 1},
		{"order", `{"number":CARD}`, 0},
		{"order", `{"id":1,"number":CARD}`, 1},
	} {
		finds := 0
		err := searching().Value([]byte(filled(c.value)), []byte(c.key), func(Find) { finds++ })
		if err != nil || finds != c.finds {
			t.Errorf("%s under %s: %d finds and %v; want %d", c.value, c.key, finds, err, c.finds)
		}
	}
}
