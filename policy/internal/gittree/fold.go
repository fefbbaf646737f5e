package gittree

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// SameName returns a key that two names share when a common file system stores them as one:
// it drops letter case, normal form, ignorable code points, and trailing dots and spaces.
func SameName(name string) string { return trimTail(foldText(name, norm.NFD)) }

// Fold returns the key by which paths are protected. It is looser than SameName: compatibility
// forms are equal too, a backslash separates, and an NTFS stream suffix is dropped.
func Fold(path string) string {
	parts := strings.Split(strings.ReplaceAll(FoldText(path), `\`, "/"), "/")
	for i, p := range parts {
		if name, _, ok := strings.Cut(p, ":"); ok && name != "" {
			p = name
		}
		parts[i] = trimTail(p)
	}
	return strings.Join(parts, "/")
}

// FoldText is the part of Fold that leaves punctuation alone, for use on glob patterns.
func FoldText(s string) string { return norm.NFC.String(foldText(s, norm.NFKD)) }

// InGitDir reports whether any part of path is a spelling of ".git".
func InGitDir(path string) bool {
	for part := range strings.SplitSeq(Fold(path), "/") {
		if part == ".git" || part == "git~1" {
			return true
		}
	}
	return false
}

func foldText(s string, form norm.Form) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s)
	}
	s = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, s)
	// Upper case first, so that a dotless i meets i as it does on NTFS.
	return form.String(strings.ToLower(cases.Fold().String(strings.ToUpper(form.String(s)))))
}

func trimTail(name string) string {
	if t := strings.TrimRight(name, ". "); t != "" {
		return t
	}
	return name
}
