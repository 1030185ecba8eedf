package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// usage is what a process and its children have used. Each figure is NaN where
// /proc does not tell.
type usage struct {
	cpuSeconds, memoryMB, peakMB float64
}

func usageOf(pid int) usage {
	members := family(pid)
	if len(members) == 0 {
		return usage{math.NaN(), math.NaN(), math.NaN()}
	}
	var u usage
	for _, dir := range members {
		u.cpuSeconds += cpuSeconds(dir)
		u.memoryMB += statusMB(dir, "VmRSS:")
		u.peakMB += statusMB(dir, "VmHWM:")
	}
	return u
}

// resetPeak makes the peak memory start again from the present.
func resetPeak(pid int) {
	for _, dir := range family(pid) {
		_ = os.WriteFile(dir+"/clear_refs", []byte("5"), 0o200) // Otherwise the peak is that of the whole run.
	}
}

// family returns the folders in /proc of a process and its children.
func family(pid int) (dirs []string) {
	if pid == 0 {
		return nil
	}
	id := strconv.Itoa(pid)
	all, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, dir := range all {
		if fields := stat(dir); len(fields) > 1 && (filepath.Base(dir) == id || fields[1] == id) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// stat returns the fields that follow a process's name.
func stat(dir string) []string {
	text := read(dir + "/stat")
	return strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
}

func cpuSeconds(dir string) float64 {
	const user, system, ticksPerSecond = 11, 12, 100
	fields := stat(dir)
	if len(fields) <= system {
		return math.NaN()
	}
	return (number(fields[user]) + number(fields[system])) / ticksPerSecond
}

func statusMB(dir, name string) float64 {
	_, rest, _ := strings.Cut(read(dir+"/status"), name)
	return number(rest) * 1024 / 1e6
}

func loadAverage() string { return figure(number(read("/proc/loadavg")), 2) }

func read(path string) string {
	content, _ := os.ReadFile(path) // The process has gone, or there is no /proc.
	return string(content)
}

// number returns the first word of text.
func number(text string) (n float64) {
	if _, err := fmt.Sscan(text, &n); err != nil {
		return math.NaN()
	}
	return n
}
