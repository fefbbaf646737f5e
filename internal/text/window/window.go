// Package window searches a stream of any length in a fixed amount of memory.
package window

import (
	"errors"
	"io"
)

// Scan reads all of r through buf, and calls visit with each fill; last is true for the final one.
// visit returns how many bytes from the end of data the next fill must begin with, so that a match
// on the edge is seen whole. Except for the last fill, that must be fewer than len(buf).
// A read that fails is an error, even if it fails with io.ErrUnexpectedEOF.
func Scan(r io.Reader, buf []byte, visit func(data []byte, last bool) (overlap int)) error {
	filled := 0
	for {
		n, err := r.Read(buf[filled:])
		filled += n
		switch {
		case errors.Is(err, io.EOF):
			visit(buf[:filled], true)
			return nil
		case err != nil:
			return err
		case filled == len(buf):
			overlap := visit(buf, false)
			filled = copy(buf, buf[len(buf)-overlap:])
		}
	}
}
