package images

import (
	"strings"
	"testing"
)

func TestALayersProgressIsLeftOutInEitherForm(t *testing.T) {
	const reply = `{"status": "Pulling fs layer", "progressDetail": {}, "id": "a"}
		{"status": "Downloading", "progressDetail": {"current": 1, "total": 9}, "progress": "[> ] 1B/9B", "id": "a"}
		{"status": "Downloading", "progressDetail": {"total": 9}, "id": "a"}
		{"status": "Extracting", "progressDetail": {"current": 2, "units": "s"}, "id": "a"}
		{"status": "Pull complete", "progressDetail": {"hidecounts": true}, "id": "a"}`
	var got strings.Builder
	must(t, follow(strings.NewReader(reply), &got))
	if got.String() != "a Pulling fs layer\na Pull complete\n" {
		t.Errorf("got %q", &got)
	}
}

func TestABuildsOutputKeepsItsLineBreaks(t *testing.T) {
	var got string
	for _, message := range []string{
		"Step 1/2 : RUN node -v", "\n", "v24", "\n", " ---> 0a1b\n", "Step 2/2 : USER 1\n",
	} {
		got += abridge(message)
	}
	if want := "Step 1/2 : RUN node -v\nv24\nStep 2/2 : USER 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
