//go:build !linux

package main

import (
	"math"
	"time"
)

// Only Linux is asked about hardware, CPU time and memory. Elsewhere the tables leave them out.

func hardware(string) string    { return "" }
func inMemory(string) bool      { return false }
func cpuTime(int) time.Duration { return 0 }
func peakMegabytes(int) float64 { return math.NaN() }
