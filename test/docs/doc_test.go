// Package docs_test checks the README and the manual: every relative link and
// anchor resolves, the index lists every page, and every policy shown loads.
// Links to other sites are not followed.
package docs_test
