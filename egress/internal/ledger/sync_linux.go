package ledger

import (
	"os"
	"syscall"
)

// syncData spares the journal a commit for the file's times.
func syncData(f *os.File) error { return syscall.Fdatasync(int(f.Fd())) }
