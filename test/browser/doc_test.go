// Package browser_test uses the console as a person does: without its script
// over plain HTTP and, under the verify tag, in headless Chromium.
package browser_test
