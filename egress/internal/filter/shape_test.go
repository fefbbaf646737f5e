package filter

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestAShapeChangesOnlyWhatItNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	space := func() string { return []string{"", " ", "\r\n\t"}[random.IntN(3)] }
	for range 2000 {
		fields := []string{`"stream":true`, `"max_tokens":9`, `"system":"a, \"model\":b"`, `"metadata":{"model":"x"}`}
		random.Shuffle(len(fields), reflect.Swapper(fields))
		fields = append(fields[:random.IntN(len(fields)+1)], `"mod\u0065l"`+space()+`:"m"`)
		random.Shuffle(len(fields), reflect.Swapper(fields))
		body := []byte(space() + "{" + space() + strings.Join(fields, space()+","+space()) + space() + "}" + space())
		request, refusal := Check(body, Options{API: Messages})
		if refusal != nil {
			t.Fatal(refusal)
		}
		var got, want map[string]json.RawMessage
		_ = json.Unmarshal(body, &want)
		shape := Shape{Model: "other", Add: `"added":1`}
		want["model"], want["added"], want["max_tokens"] = []byte(`"other"`), []byte("1"), []byte("5")
		for _, key := range []string{"model", "stream", "system"} {
			if random.IntN(2) == 0 {
				shape.Drop = append(shape.Drop, key)
				delete(want, key)
			}
		}
		shaped := bytes.Join(request.Shaped(5, shape), nil)
		if err := json.Unmarshal(shaped, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s with %+v became %s", body, shape, shaped)
		}
	}
}

func TestOnlyAnEmptyDescriptionOfANamespaceIsFilledIn(t *testing.T) {
	const function = `{"type":"function","description":"","parameters":{"type":"namespace","description":""}}`
	request := func(description string) example {
		return example{Responses, `"store":false,"input":[{"type":"additional_tools","tools":[` +
			`{"type":"namespace","name":"a","description":` + description + `,"tools":[` + function + `]},` +
			`{"type":"namespace","name":"b","description":"kept","tools":[]}]}]`}
	}
	r := mustPass(t, request(`""`))
	for describe, want := range map[bool]example{false: request(`""`), true: request(`"Tools"`)} {
		if got := bytes.Join(r.Shaped(0, Shape{DescribeNamespaces: describe}), nil); !bytes.Equal(got, want.body()) {
			t.Errorf("got  %s\nwant %s", got, want.body())
		}
	}
}
