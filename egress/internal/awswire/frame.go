package awswire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

const (
	preludeSize  = 12 // the frame's length, its headers' length, and their checksum
	checksumSize = 4
	maxFrame     = 16 << 20
	stringHeader = 7
	bytesHeader  = 6
)

var errFrame = errors.New("a frame of the event stream is damaged")

// fixedSizes are those of the header values that carry no length, by type.
var fixedSizes = map[byte]int{0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}

// A frame is one message of application/vnd.amazon.eventstream.
type frame struct {
	headers map[string]string // those that are text
	payload []byte
}

// readFrame returns io.EOF only between frames.
func readFrame(r io.Reader) (frame, error) {
	var prelude [preludeSize]byte
	if _, err := io.ReadFull(r, prelude[:]); err != nil {
		return frame{}, err
	}
	size := int64(binary.BigEndian.Uint32(prelude[:]))
	headersEnd := preludeSize + int64(binary.BigEndian.Uint32(prelude[4:]))
	if !checksOut(prelude[:]) || size > maxFrame || headersEnd+checksumSize > size {
		return frame{}, errFrame
	}
	data := make([]byte, size)
	copy(data, prelude[:])
	if _, err := io.ReadFull(r, data[preludeSize:]); err != nil {
		return frame{}, io.ErrUnexpectedEOF
	}
	headers, ok := parseHeaders(data[preludeSize:headersEnd])
	if !ok || !checksOut(data) {
		return frame{}, errFrame
	}
	return frame{headers, data[headersEnd : size-checksumSize]}, nil
}

// checksOut reports whether data ends in the checksum of the rest.
func checksOut(data []byte) bool {
	end := len(data) - checksumSize
	return crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:])
}

func parseHeaders(data []byte) (headers map[string]string, ok bool) {
	headers = map[string]string{}
	for len(data) > 0 {
		nameEnd := 1 + int(data[0])
		if nameEnd >= len(data) {
			return nil, false
		}
		name, kind := string(data[1:nameEnd]), data[nameEnd]
		data = data[nameEnd+1:]
		size, known := fixedSizes[kind]
		if (kind == stringHeader || kind == bytesHeader) && len(data) >= 2 {
			size, known = int(binary.BigEndian.Uint16(data)), true
			data = data[2:]
		}
		if !known || size > len(data) {
			return nil, false
		}
		if kind == stringHeader {
			headers[name] = string(data[:size])
		}
		data = data[size:]
	}
	return headers, true
}
