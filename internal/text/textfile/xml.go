package textfile

import (
	"encoding/xml"
	"io"
	"strings"
)

// UnmarshalXML is [xml.Unmarshal] for a file in any encoding that [Decode] takes, whichever it declares.
func UnmarshalXML(data []byte, into any) error {
	text, _, err := Decode(data)
	if err != nil {
		return err
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	decoder.Entity = xml.HTMLEntity // Maven takes these
	return decoder.Decode(into)
}
