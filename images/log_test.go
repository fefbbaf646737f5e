package images

import "testing"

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
