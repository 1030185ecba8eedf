package detect_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

func TestEmail(t *testing.T) {
	check(t, detect.Email,
		"Ada <⟦ada@example.com⟧>", "mailto:⟦ada+news@mail.example.co.uk⟧?subject=x", "'⟦o'brien@example.ie⟧'", "Write to ⟦ada@example.com⟧.",
		"⟦a@example.com⟧,⟦b@example.com⟧", "+⟦ada@example.com⟧", "see...⟦ada@example.com⟧", "⟦12345@163.com⟧", "⟦ADA@EXAMPLE.COM⟧:hunter2",
		"https://example.com/users/⟦ada@example.com⟧/keys", "https://example.com?to=⟦ada@example.com⟧", "⟦ada@example.com⟧--she said",
		"⟦josé.müller@bücher.example⟧", "⟦иван@пример.рф⟧", "：⟦用户@例子.中国⟧。", "⟦अजय@डाटा.भारत⟧", "⟦ada@example.xn--p1ai⟧", "⟦ada@example.com⟧谢谢",
		"“⟦ada@example.com⟧”", "\xff⟦ada@example.com⟧\xff", `to\n⟦ada@example.com⟧`, `\u003c⟦ada@example.com⟧\u003e`, "\x1b[1m⟦ada@example.com⟧",
		"git@github.com:org/repo.git", "deploy@example.com:/srv", "deploy@example.com:org/repo", "ssh://ada@example.com/repo", "ftp://ada:pw@example.com",
		"pkg@1.2.3", "pkg@1.2.3-beta.rc", "module@v1.2.3", "@scope/pkg@latest", "logo@2x.png", "getty@tty1.service", "aes256-gcm@openssh.com",
		`x\n@pytest.mark`, "+@pytest.mark.skip", "@ada.example", "root@localhost", "a@b.c", "x@np.linalg.inv(y)", "ada@10.0.0.1", "a @ b.com",
	)
}

func TestPhone(t *testing.T) {
	check(t, detect.Phone,
		"⟦+14155550132⟧", "call ⟦+1 (415) 555-0132⟧.", "tel:⟦+1-415-555-0132⟧;ext=2", "⟦+1.415.555.0132⟧", "⟦+1 415 555 0132⟧x12", "(⟦+44 20 7946 0958⟧)",
		"⟦+44 (0)20 7946 0958⟧", "⟦(+44) 20 7946 0958⟧", "⟦+44 020 7946 0958⟧", "⟦+33 1 99 00 12 34⟧", "⟦+49 30/1234567⟧", "⟦+91\u00a098765\u00a043210⟧",
		"⟦+1 415 555 0132⟧ 2026", "Ada,⟦+14155550132⟧,London", "⟦+14155550132⟧\n⟦+14155550133⟧\n", "Phone: ⟦+1.4155550132⟧", "fax⇒⟦+1.4155550132⟧",
		"@@ -1 +1 @@\n+⟦+44 20 7946 0958⟧\n+call ⟦+14155550132⟧",
		"415 555 0132", "+1 415 555 013", "+141555501320", "+1 015 555 0132", "+999 1234 5678", "+1700000000", "+14155550132a",
		"@@ -1,2 +1,2 @@\n a\n+14155550132\n", "-14155550131\n+14155550132", "+2026-03-01 10", "10:15:00+05:30", "10:15:00 +0100 2026", "1.0.0+14155550132",
		"x+14155550132", "f(x)+14155550132", "y = +14155550132 * 2", "+1.4155550132", "+33.123456789", "+4 9 1 2 3 4 5 6 7 8", "+49.12 30.45 12.00", "1e+14155550132",
	)
}
