// Package faults breaks what is around the real binary while it is under load, and soaks it. docs/faults.md describes both.
// Whatever the fault, one oracle compares what the server ran, what clients were told and what the log holds.
// It runs on Linux only, and touches no process, disk or clock but those that it has made.
package faults
