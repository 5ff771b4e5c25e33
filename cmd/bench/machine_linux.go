package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// hardware describes the machine, and the disk that holds dir.
func hardware(dir string) string {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // zeros show that it failed
	disk := map[int64]string{unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "XFS", unix.BTRFS_SUPER_MAGIC: "Btrfs"}[fileSystem(dir)]
	if disk == "" {
		disk = fmt.Sprintf("a file system of type %#x", fileSystem(dir))
	}
	return fmt.Sprintf(", %s, %.0f GiB, kernel %s, state on %s, load average %.1f at the start", procField("/proc/cpuinfo", "model name"),
		float64(system.Totalram)*float64(system.Unit)/(1<<30), procField("/proc/sys/kernel/osrelease", ""), disk, float64(system.Loads[0])/(1<<unix.SI_LOAD_SHIFT))
}

func inMemory(dir string) bool {
	kind := fileSystem(dir)
	return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC
}

func fileSystem(dir string) int64 {
	var info unix.Statfs_t
	_ = unix.Statfs(dir, &info) // using the folder will report it
	return int64(info.Type)     //nolint:unconvert // its type depends on the architecture
}

// cpuTime is what all threads of a process have used, without its children, or 0 if that is unknown.
func cpuTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used) // the clock that clock_getcpuclockid(3) returns
	return time.Duration(used.Nano())
}

// peakMegabytes is a running process's highest RSS. The figure in its rusage would count this process's too.
func peakMegabytes(pid int) float64 {
	var kibibytes float64
	if _, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"), &kibibytes); err != nil {
		return math.NaN()
	}
	return kibibytes * 1024 / 1e6
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, name); ok {
			return strings.Trim(value, ": \t\n")
		}
	}
	return "unknown"
}
