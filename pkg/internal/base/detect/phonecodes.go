package detect

import "strings"

// callingCodes has the countries' calling codes, by the least and most digits that follow them in the numbers
// of ordinary lines and mobiles. The lengths are libphonenumber's, from https://github.com/nyaruka/phonenumbers
// v1.8.1, without the very shortest.
const callingCodes = `
5-5: 247 290 500 682
5-7: 676 677 678 683 688 690
5-8: 686
5-10: 263 358 685
5-11: 352
6-6: 298 299 672 681 687
6-7: 597
6-9: 27 40 252 359 376 421 508
6-10: 53 63 82 95 98 880
6-12: 39
7-13: 43 49
7-7: 220 238 239 246 248 269 291 297 501 592 673 674 679 680 691 692 960
7-8: 230 241 267 372 507 599 670 675 961 975
7-9: 46 48 231 254 265 354 423 595 967
7-10: 243 353
9-11: 86
7-12: 62 381
8-8: 45 47 65 216 222 223 226 227 228 232 235 236 253 257 266 268 350 356 357 370 371 373 374 382 386 389 502 503 504 505 506 509 591 598 689 852 853 965 968 973 974 993
8-9: 32 36 51 66 213 224 250 258 264 355 377 385 387 593 855 886 962 963 970 971
8-10: 20 57 60 64 378 850 856 964 976 977
8-12: 383 972
9-9: 33 34 41 56 61 93 94 211 212 218 221 233 237 240 242 244 245 249 251 255 256 260 261 262 351 375 380 420 590 594 596 966 992 994 995 996 998
9-10: 44 81 84 92
9-11: 31
10-10: 1 7 30 52 58 90 91 225 229 234
10-11: 54 55
`

// nationalLengths goes by a calling code. No code begins with another.
type nationalLengths [1000]struct{ least, most uint8 }

func (t *nationalLengths) fill() {
	for line := range strings.Lines(callingCodes) {
		lengths, codes, _ := strings.Cut(line, ":")
		least, most, _ := strings.Cut(lengths, "-")
		for code := range strings.FieldsSeq(codes) {
			entry := &t[decimal([]byte(code))]
			entry.least, entry.most = uint8(decimal([]byte(least))), uint8(decimal([]byte(most)))
		}
	}
}

// fits reports whether number is a calling code and as many digits as that country's numbers have.
func (t *nationalLengths) fits(number []byte) bool {
	const shortest = 8
	if len(number) < shortest {
		return false
	}
	for n := 1; n <= 3; n++ {
		code, national := decimal(number[:n]), number[n:]
		entry := t[code]
		if entry.most == 0 {
			continue
		}
		if code == 1 && national[0] < '2' { // No area code of North America begins so.
			return false
		}
		if national[0] == '0' && len(national) == int(entry.most)+1 { // The prefix for calls within the country was left in.
			return true
		}
		return len(national) >= int(entry.least) && len(national) <= int(entry.most)
	}
	return false
}
