package detect_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

func TestTokens(t *testing.T) {
	aws, github := madeup.AWSKey(), madeup.GitHubToken()
	gitlab := madeup.OfKind(seeded(), "GitLab service token")
	check(t, detect.Secret,
		"⟦AKIA"+"IOSFODNN7"+"EXAMPLE⟧",
		"export GH_TOKEN=⟦"+github+"⟧\nAWS_KEY_⟦"+aws+"⟧",
		"?q=token%3D⟦"+github+"⟧&Credential=⟦"+aws+"⟧%2F2026",
		`one\n⟦`+github+"⟧", "\x1b[01;31m\x1b[K⟦"+aws+"⟧\x1b[m", "密钥是⟦"+aws+"⟧。", "\xff⟦"+aws+"⟧\xff",
		// One that runs on is taken whole where its prefix is telling, and is none where its length is.
		"⟦"+github+"Tail42⟧ x", aws+"Q", aws+"q", "Q"+aws, aws[:19],
		"⟦"+github+"ghp⟧⟦"+github[3:]+"⟧", "⟦"+gitlab+"-ghp"+github[3:]+"⟧",
		"ghp_"+strings.Repeat("x", 36), "AKIA"+strings.Repeat("X", 16), "glpat-"+"your-token-goes-here-please",
		"xoxb-"+"0000000000-0000000000-"+strings.Repeat("x", 24), "sk_live_…", "npm_config_registry",
	)
}

func TestSecretsBehindTheirNames(t *testing.T) {
	r := seeded()
	key, token := madeup.OfKind(r, "AWS secret access key"), madeup.OfKind(r, "AWS session token")
	azure, hash := madeup.OfKind(r, "Azure storage key")+"==", strings.Repeat("a1", 20)
	check(t, detect.Secret,
		"AWS_SECRET_ACCESS_KEY=⟦"+key+"⟧\nAWS_SESSION_TOKEN=⟦"+token+"=⟧\n",
		"[default]\r\naws_secret_access_key     = ⟦"+key+"⟧\r\n",
		"  secretAccessKey: '⟦"+key+"⟧'", `{"SecretAccessKey": "⟦`+key+`⟧"}`, `{\"SecretAccessKey\":\"⟦`+key+`⟧\"}`,
		"<SecretAccessKey>⟦"+key+"⟧</SecretAccessKey>", "aws configure set aws_secret_access_key ⟦"+key+"⟧",
		"My secret access key is ⟦"+key+"⟧.", "- name: AWS_SECRET_ACCESS_KEY\n  value: ⟦"+key+"⟧",
		`{"name": "AWS_SECRET_ACCESS_KEY", "value": "⟦`+key+`⟧"}`,
		"SecretAccessKey⇒⟦"+key+"⟧", "aws-secret-key⇒ ⟦"+key+"⟧\n",
		"AccountName=a;AccountKey=⟦"+azure+"⟧;EndpointSuffix=core.windows.net",
		"AWS_SECRET_ACCESS_KEY_PROD=⟦"+key+"⟧", "${AWS_SECRET_ACCESS_KEY:-⟦"+key+"⟧}", "AWS Secret Access Key [None]: ⟦"+key+"⟧",
		"aws_secret_access_key: >-\n  ⟦"+key+"⟧", "aws_secret_access_key"+strings.Repeat(" ", 30)+"⟦"+key+"⟧",
		"\x1b[34;1m\"SecretAccessKey\"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m\"⟦"+key+"⟧\"\x1b[0m", "secret_access_key: \x1b[1;32m⟦"+key+"⟧\x1b[0m",
		"SecretAccessKey⇒see ⟦"+key+"⟧", "|SecretAccessKey|⟦"+key+"⟧|", "AWS_SESSION_TOKEN_PROD=⟦"+token+"⟧", "session_token: |\n  ⟦"+token+"⟧",
		"name: AWS_SESSION_TOKEN\nvalue: ⟦"+token+"⟧", "DD_API_KEY=⟦"+hash+"⟧",
		key, "digest⇒"+key, "secret_access_key="+key+"A", "secret_access_key"+strings.Repeat(" ", detect.Reach)+key,
		"AWS_SECRET_ACCESS_KEY=\nCOMMIT="+hash, "DD_API_KEY=\nCOMMIT="+hash, "Add API key "+hash, "Drop the secret access key\n"+hash,
		`"AWS::SecretsManager": ["/properties/HostedRotationLambda/Runtime"]`,
		`{"sessionToken":"a","image":"`+token+`"}`, `"storage-key": {"integrity": "sha512-`+azure+`"}`,
	)
}

func TestASecretAccessKeyAfterItsID(t *testing.T) {
	id, key := "⟦"+madeup.AWSKey()+"⟧", madeup.OfKind(seeded(), "AWS secret access key")
	check(t, detect.Secret,
		"Access key ID,Secret access key\n"+id+",⟦"+key+"⟧", "ACCESSKEY\t"+id+"\t2026-03-01T10:15:00+00:00\t⟦"+key+"⟧\tActive", id+":⟦"+key+"⟧",
		id+" was removed in "+strings.Repeat("a1", 20), id+strings.Repeat(" ", detect.Reach)+key, "ASIA AND THE PACIFIC REGION "+key,
	)
}

func TestEmphasisHidesNothing(t *testing.T) {
	for _, mark := range []string{"*", "**", "***", "_", "__", "~~", "`"} {
		for _, d := range []detect.Detector{detect.Card, detect.IBAN, detect.USSSN, detect.Phone} {
			check(t, d, mark+"⟦"+madeup.Value(d)+"⟧"+mark, "It is "+mark+"⟦"+madeup.Value(d)+"⟧, I think"+mark)
		}
		check(t, detect.Card, mark+"⟦"+grouped(card("4", 16), " ", 4)+"⟧"+mark)
		check(t, detect.Phone, mark+"⟦+14155550132⟧"+mark)
		check(t, detect.Secret, "Secret access key: "+mark+"⟦"+madeup.OfKind(seeded(), "AWS secret access key")+"⟧"+mark)
		// A mark that could be part of one of these is taken with it.
		for _, value := range append(madeup.Secrets(seeded()), madeup.Value(detect.Email), madeup.Value(detect.PrivateKey)) {
			got := finds(detect.All, mark+value+mark, "")
			if len(got) == 0 || got[0].Start > len(mark) || got[0].End < len(mark+value) {
				t.Errorf("found %+v in %s", got, mark+value+mark)
			}
		}
	}
}

func TestJWTs(t *testing.T) {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	rest := "." + encode(`{"sub":"ada"}`) + ".c2ln"
	check(t, detect.Secret,
		"Bearer ⟦"+madeup.JWT(seeded())+"⟧. Next",
		"⟦"+encode(`{"alg":"none"}`)+"."+encode("{}")+".⟧ x",
		"⟦"+encode("{\n  \"typ\": \"alg\",\n  \"alg\" : \"RS256\"\n}")+rest+"⟧",
		"⟦"+encode(`{"x5c":["`+strings.Repeat("ab", 900)+`"],"alg":"RS256"}`)+rest+"⟧",
		"⟦"+encode(`{"alg":"dir","enc":"A256GCM"}`)+"..aXY.Y2lwaGVy.dGFn⟧",
		encode(`{"cursor":"abcdefgh","page":2}`)+rest, encode(`{"typ":"alg","page":2}`)+rest,
		encode(`{"alg":"HS256",oops}`)+rest, encode(`{"alg":"HS256","typ":"JWT"}`),
	)
}

func TestPasswordsInURLs(t *testing.T) {
	url := func(userinfo, rest string) string { return "postgres://" + userinfo + "@" + rest }
	for _, password := range []string{
		"hunter2", "postgres", "p@ss#w0rd?", "s3cr%2Ft", "a:b", "123456", "pässwort", "$ecr3t!", "password1", "it's",
		"12345#abc", "12345?abc", "MonkeyKey", "SuperSecretPassword", "supersecretpassword", "p@ss.w0rd#1", "p@ss.w0rd?1", "pa<ss9", "pa>ss9", "monkey,pass",
	} {
		check(t, detect.Secret, url("ada:⟦"+password+"⟧", "db.example.com:5432/app"), url(":⟦"+password+"⟧", "[::1]"))
	}
	for _, placeholder := range []string{
		"", "p", "password", "PASS", "secret", "YOUR_PASSWORD", "my-token", "xxx", "***", "...", "${DB_PASS}", "$PGPASS", "$(cat pw)",
		"<pw>", "{{pw}}", "{0}", "%s", "%(pw)s", "%PW%", "[redacted:secret]", "[redacted:employee]", "'+pw+'", `"+pw+"`, "&lt;pw&gt;",
		"myPassword", "yourpasswordhere", "DBPASSWORD", "smtp_password", "$mongoPass",
	} {
		check(t, detect.Secret, url("ada:"+placeholder, "db/app"))
	}
	check(t, detect.Secret,
		url("x-access-token:⟦"+madeup.GitHubToken()+"⟧", "github.com/a/b"),
		url("ada@example.com:⟦hunter2⟧", "db.example.com?to=a@b.org"),
		url("ann@corp.com:⟦s3cr3t#9⟧", "smtp.corp.com"), url("ann@corp.com:⟦s3cr3t,9⟧", "smtp.corp.com"),
		"<a>"+url("ada:⟦hunter2⟧", "db.example.com<br>a@b.org"), "http://host:80<br>a@b.org", "ssh://git@example.com:22,a@b.org",
		url("ada", "db:5432"), "http://host:8080/a@b", "http://host:8080?to=a@b.org", "http://host:80,ada@example.com",
		"docker://alpine:3.20@sha256:"+strings.Repeat("ab", 32), `["http://host:80","a@b.org"]`,
	)
}

func TestPrivateKeys(t *testing.T) {
	for _, label := range []string{"PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY", "DSA PRIVATE KEY",
		"OPENSSH PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "PGP PRIVATE KEY BLOCK"} {
		check(t, detect.PrivateKey, "key:\n⟦"+madeup.PrivateKey(seeded(), label)+"⟧\nnext")
	}
	key := madeup.Value(detect.PrivateKey)
	lines := strings.Split(key, "\n")
	begin, end := lines[0], lines[len(lines)-1]
	var texts []string
	for _, newline := range []string{"\r\n", " ", "", `\n`, `\\n`, `\r\n`, "\n    12\t", "\n+", "\n-", "\n# ", "\n// ", "\\n\" +\n\t\"", "\",\n \"",
		"<br>", "&#10;", "\nkeys/server.pem:7:", "\n2026-03-01T10:15:00Z INFO app: "} {
		texts = append(texts, "⟦"+strings.Join(lines, newline)+"⟧"+newline+"next")
	}
	headers := "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC," + strings.Repeat("A1", 16) + "\n\n"
	texts = append(texts,
		"⟦"+strings.Replace(key, "\n", headers, 1)+"⟧", "⟦"+key+"⟧\n⟦"+key+"⟧",
		"⟦"+strings.Join(lines[:3], "\n")+"⟧\nThe rest was cut off.", "⟦"+key[:len(begin)+75]+"⟧", "⟦"+key[:len(begin)+75]+"⟧... (cut)",
		"⟦"+strings.Join(lines[:len(lines)-1], "\n")+"⟧\nDone\n", "⟦"+strings.Join(lines[:3], "\n")+"⟧\n⟦"+key+"⟧",
		"It starts with "+begin+" and ends with "+end+".", begin+"\n...\n"+end, begin+"\n"+strings.Repeat("X", 64)+"\n"+end,
		`if strings.HasPrefix(text, "`+begin+`") { return parseTheKeyThatWasGivenByTheUser(text) }`,
		begin+" was seen in commit "+strings.Repeat("a1", 32),
		madeup.PrivateKey(seeded(), "PUBLIC KEY"), begin+"\n"+madeup.PrivateKey(seeded(), "CERTIFICATE"),
	)
	check(t, detect.PrivateKey, texts...)
	check(t, detect.Secret, texts...)
	if got := finds(detect.All, key, ""); len(got) != 2 || got[0].Detector == got[1].Detector {
		t.Errorf("both detectors found %+v", got)
	}
}
