// Package operating_test checks what an operator relies on: logs, metrics, TLS
// and the data of earlier versions.
package operating_test
