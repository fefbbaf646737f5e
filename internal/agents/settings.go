package agents

import (
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

func readSettings(files fs.FS, name string, decode decoder, into any) error {
	data, err := readBounded(files, name)
	if err != nil {
		return err
	}
	text, _, err := textfile.Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	return decode([]byte(text+"\n"), into) // the line break ends a last comment
}

// decodeJSON allows comments and trailing commas, as the agents do.
func decodeJSON(data []byte, into any) error {
	standard, err := hujson.Standardize(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(standard, into)
}

// encodeJSON is for ralph-box's own settings, which always encode.
func encodeJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// unread is a JSON object whose values are passed on, or passed over, as they are.
type unread map[string]json.RawMessage

// keysBut lists an object's keys in order, less some.
func keysBut[M ~map[string]V, V any](object M, but ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool {
		return slices.Contains(but, key)
	})
}

// turnOff notes a file's settings that have no effect in a box.
func (s *surveyor) turnOff(file string, keys []string) {
	if len(keys) > 0 {
		s.Off = append(s.Off, file+": "+strings.Join(keys, ", "))
	}
}
