package devcontainer

import (
	"strings"
	"testing"
)

func TestImagesListsAllThatABuildCouldFetchOrFails(t *testing.T) {
	const unclear = "unclear"
	for source, want := range map[string]string{
		"FROM a:1":     "a:1",
		"from scratch": "scratch",
		"FROM --platform=$BUILDPLATFORM a AS Build\nFROM build\nCOPY --from=build x y\nCOPY --from=0 x y": "a",
		"FROM later\nFROM a AS later":                                     "a later",
		"ARG V=\"3\"\nARG B=py:${V}\nFROM $B":                             "py:3",
		"ARG GIVEN=x\nFROM a:${GIVEN}":                                    "a:given",
		"ARG E=\nFROM a:${E:-9}":                                          "a:9",
		"ARG V=1\nFROM a\nARG V=2\nFROM b:$V":                             "a b:1",
		"FROM a\nCOPY --chown=1:1 \\\n\n \u00a0# note\n  --from=b x y":    "a b",
		"FROM a\r\nFR\\\r\nOM b\r\n":                                      "a b",
		"FROM a\nONBUILD COPY --from=b x y":                               "a b",
		"FROM a\nRUN --mount=type=bind,FROM=b,target=/b true":             "a b",
		"# syntax=docker/dockerfile:1\nFROM a":                            "a",
		"# syntax=docker/dockerfile:1\nFROM a\nRUN --network=none true":   "a docker/dockerfile:1",
		"FROM a\nRUN <<E\nFROM a AS b\nE\nFROM b":                         "a b",
		"FROM a\nRUN <<'E\\'\nE\\\nFROM b":                                "a b",
		"FROM a\nRUN echo 'from a' && pip install --find-links=\"x y\" z": "a",
		"FROM $UNDECLARED":                                                unclear,
		"ARG B=a\nFROM ${B:+b}":                                           unclear,
		"ARG B=a\nARG C=\"x B=c\"\nFROM $B":                               unclear,
		"FROM a\nCOPY --from=$B x y":                                      unclear,
		"FROM a\nCOPY --fr\"om\"=b x y":                                   unclear,
		"# escape=`\nFROM a":                                              unclear,
	} {
		images, err := (&Build{Source: source, Args: map[string]string{"GIVEN": "given"}}).Images()
		got := strings.Join(images, " ")
		if err != nil {
			got = unclear
		}
		if got != want {
			t.Errorf("%q: got %s (%v), want %s", source, got, err, want)
		}
	}
}
