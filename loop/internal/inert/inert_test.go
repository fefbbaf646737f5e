package inert

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	secret  = "passed-in-0123456789"
	hostile = "\x1b]0;title\a \u202e " + secret
)

// eachString visits every string in a value, by its path. An empty pointer or list gets an element first.
func eachString(v reflect.Value, path string, visit func(path string, s reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		visit(path, v)
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		eachString(v.Elem(), path, visit)
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		eachString(v.Index(0), path, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachString(value, strings.TrimPrefix(path+"."+field.Name, "."), visit)
			}
		}
	}
}

// expectCleaned sees that filter cleans every string of a T but the exempt ones.
func expectCleaned[T any](t *testing.T, filter func(T) T, exempt ...string) {
	t.Helper()
	var value T
	eachString(reflect.ValueOf(&value).Elem(), "", func(_ string, s reflect.Value) { s.SetString(hostile) })
	value = filter(value)
	eachString(reflect.ValueOf(&value).Elem(), "", func(path string, s reflect.Value) {
		raw := strings.ContainsAny(s.String(), "\x1b\a\u202e") || strings.Contains(s.String(), secret)
		if raw != slices.Contains(exempt, path) {
			t.Errorf("%T.%s is %q: clean it, or list it as the host's own", value, path, s.String())
		}
	})
}

// A field that is added to the record fails here until someone has decided who writes it.
func TestEveryStringOfTheRecordIsCleanedOrIsTheHostsOwn(t *testing.T) {
	f := Hiding(term.New(io.Discard, func(string) string { return "" }), []string{secret})
	expectCleaned(t, f.Pass,
		"ExitReason", "Step", "Grade", "Parent", "Commit", "Screenshots", "Refusals.Rule", "Notices.Kind",
		"Checks.Name", "Checks.Result", "Evidence.Signs", "Evidence.Doubts.Kind",
		"Checks.Command", "Checks.Output", "Checks.Failing", // cleaned as the check runs, since the log needs them too
	)
	expectCleaned[record.Item](t, f.Item, "Key", "State", "Grade", "Commit", "Commits", "Saved", "SavedOn", "Answer",
		"Evidence.Signs", "Evidence.Doubts.Kind")
}
