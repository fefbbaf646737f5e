package tomlfile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Value is a table, an array or a scalar, and its place in the file.
type Value struct {
	// Key is its own key, and Path the dotted keys that lead to it.
	Key, Path string

	file string
	text []byte
	at   *place
	raw  any
}

func (v Value) child(key string, raw any) Value {
	if at := v.at.children[key]; at != nil {
		v.at = at
	}
	v.Key = key
	v.raw = raw
	return v
}

// Get returns a table's field. A missing one has the table's place.
func (v Value) Get(key string) (field Value, ok bool) {
	table, _ := v.raw.(map[string]any)
	raw, ok := table[key]
	field = v.child(key, raw)
	if quoted := strconv.Quote(key); quoted != `"`+key+`"` || strings.ContainsAny(key, ". ") || key == "" {
		key = quoted
	}
	field.Path = strings.TrimPrefix(v.Path+"."+key, ".")
	return field, ok
}

// Fields returns a table's fields in the order written.
func (v Value) Fields() ([]Value, error) {
	table, ok := v.raw.(map[string]any)
	if !ok {
		return nil, v.Errorf(fmt.Sprintf("start it with the line [%s]", v.Path), "must be a table")
	}
	var fields []Value
	for _, key := range slices.Sorted(maps.Keys(table)) {
		field, _ := v.Get(key)
		fields = append(fields, field)
	}
	slices.SortStableFunc(fields, func(a, b Value) int { return cmp.Compare(a.at.offset, b.at.offset) })
	return fields, nil
}

// Items returns an array's elements. Anything else is a list of itself alone.
func (v Value) Items() []Value {
	array, ok := v.raw.([]any)
	if !ok {
		return []Value{v}
	}
	items := make([]Value, len(array))
	for i, raw := range array {
		items[i] = v.child(strconv.Itoa(i), raw)
	}
	return items
}

// Text returns a string.
func (v Value) Text() (string, error) {
	s, ok := v.raw.(string)
	if !ok {
		return "", v.Errorf("write one value, in quotes", "must be text")
	}
	return s, nil
}

// Scalar returns a string, number or boolean as it would be typed in a flag.
func (v Value) Scalar() (string, error) {
	switch raw := v.raw.(type) {
	case string, bool, int64:
		return fmt.Sprint(raw), nil
	case float64:
		return strconv.FormatFloat(raw, 'f', -1, 64), nil
	}
	return "", v.Errorf("write one number, true or false, or text in quotes", "must be a single value")
}

// Errorf returns an error that begins with the file, the line and the key.
func (v Value) Errorf(fix, format string, args ...any) error {
	return hint.Errorf(fix, "%s: %.80s %w", v.Where(), v.Path, fmt.Errorf(format, args...))
}

// Unknown is the error for a key that is not among known.
func (v Value) Unknown(known []string) error {
	if near := Nearest(v.Key, known); near != "" {
		return v.Errorf("write "+near+", or remove the line", "is not a known key; the nearest is %s", near)
	}
	return v.Errorf("remove the line", "is not a known key")
}

// Decode stores v in what out points to: a string, a boolean, a number that is
// finite and not negative, or a pointer, slice, map or toml-tagged struct of those.
func (v Value) Decode(out any) error { return v.decode(reflect.ValueOf(out).Elem()) }

func (v Value) decode(out reflect.Value) error {
	switch out.Kind() {
	case reflect.String:
		s, err := v.Text()
		out.SetString(s)
		return err
	case reflect.Bool:
		b, ok := v.raw.(bool)
		if !ok {
			return v.Errorf("write true or false, without quotes", "must be true or false")
		}
		out.SetBool(b)
	case reflect.Int:
		n, ok := v.raw.(int64)
		if !ok || n < 0 {
			return v.Errorf("write a number like 3, without quotes", "must be a whole number, 0 or more")
		}
		out.SetInt(n)
	case reflect.Float64:
		f, ok := v.raw.(float64)
		if n, whole := v.raw.(int64); whole {
			f = float64(n)
			ok = true
		}
		if !ok || f < 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return v.Errorf("write a number like 2.5, without quotes", "must be a number, 0 or more")
		}
		out.SetFloat(f)
	case reflect.Slice:
		items := v.Items()
		out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.decode(out.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return v.decode(out.Elem())
	case reflect.Map:
		return v.decodeMap(out)
	default:
		return v.decodeStruct(out)
	}
	return nil
}

func (v Value) decodeMap(out reflect.Value) error {
	fields, err := v.Fields()
	if err != nil {
		return err
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, field := range fields {
		element := reflect.New(out.Type().Elem()).Elem()
		if err := field.decode(element); err != nil {
			return err
		}
		out.SetMapIndex(reflect.ValueOf(field.Key), element)
	}
	return nil
}

func (v Value) decodeStruct(out reflect.Value) error {
	fields, err := v.Fields()
	if err != nil {
		return err
	}
	keys := make([]string, out.NumField())
	for i := range keys {
		keys[i] = out.Type().Field(i).Tag.Get("toml")
	}
	for _, field := range fields {
		i := slices.Index(keys, field.Key)
		if i < 0 {
			return field.Unknown(keys)
		}
		if err := field.decode(out.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

// Nearest returns the one of known that takes the fewest edits to reach from
// word, ignoring case and taking a dash for an underscore.
func Nearest(word string, known []string) string {
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(s[:min(len(s), 64)]), "-", "_") }
	nearest := ""
	least := math.MaxInt
	for _, candidate := range known {
		if d := distance(fold(word), fold(candidate)); d < least {
			nearest = candidate
			least = d
		}
	}
	return nearest
}

// distance counts the insertions and deletions that turn a into b.
func distance(a, b string) int {
	common := make([]int, len(b)+1)
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			next := max(common[j], common[j+1])
			if a[i] == b[j] {
				next = diagonal + 1
			}
			diagonal = common[j+1]
			common[j+1] = next
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
