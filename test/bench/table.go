package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func heading(title string, columns ...string) {
	fmt.Printf("\n%s\n\n", title)
	row(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// figure writes n with commas between its thousands, or a dash if it is unknown.
func figure(n float64, decimals int) string {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return "–"
	}
	text := strconv.FormatFloat(n, 'f', decimals, 64)
	for at := strings.IndexByte(text+".", '.') - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func count(n int) string { return figure(float64(n), 0) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medians returns the median of each figure, but the highest peak.
func medians(results []result) result {
	of := func(field func(result) float64) []float64 {
		values := make([]float64, len(results))
		for i, r := range results {
			values[i] = field(r)
		}
		return values
	}
	return result{
		rate:   median(of(func(r result) float64 { return r.rate })),
		p50:    median(of(func(r result) float64 { return r.p50 })),
		p99:    median(of(func(r result) float64 { return r.p99 })),
		cpu:    median(of(func(r result) float64 { return r.cpu })),
		peakMB: slices.Max(of(func(r result) float64 { return r.peakMB })),
	}
}
