// Package units reads and writes the numbers, times and sizes that people type.
// Numbers are decimal, so 010 is ten; none is negative, infinite or NaN; and
// what a Format function writes reads back as the same value.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const decimal = `(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)`

var (
	number = regexp.MustCompile(`^` + decimal + `$`)
	size   = regexp.MustCompile(`^(` + decimal + `) ?(?:([kmgt])i?)?b?$`)
)

// Number reads a decimal number with no sign, exponent or separators.
func Number(s string) (float64, error) {
	if !number.MatchString(s) {
		return 0, fmt.Errorf("%.40q is not a number like 20 or 2.5, with no sign or comma", s)
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || f > 1<<53 {
		return 0, fmt.Errorf("%.40q is too large", s)
	}
	return f, nil
}

// FormatNumber writes f without an exponent.
func FormatNumber(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// Count reads a whole number.
func Count(s string) (int, error) {
	f, err := Number(s)
	if err != nil || f != math.Trunc(f) {
		return 0, fmt.Errorf("%.40q is not a whole number like 20, with no sign or comma", s)
	}
	return int(f), nil
}

// Duration reads a time such as 1h30m. A bare number is seconds.
func Duration(s string) (time.Duration, error) {
	text := strings.ToLower(s)
	if number.MatchString(text) {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("%.40q is not a time like 90s, 30m or 1h30m", s)
	}
	return d, nil
}

// FormatDuration writes 30m for what time.Duration writes as 30m0s.
func FormatDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Size reads bytes. As for Docker, k, kB and KiB all mean 1024.
func Size(s string) (int64, error) {
	m := size.FindStringSubmatch(strings.ToLower(s))
	if m == nil {
		return 0, fmt.Errorf("%.40q is not a size like 512m or 4GiB", s)
	}
	f, err := Number(m[1])
	if m[2] != "" {
		f = math.Ldexp(f, 10*(1+strings.Index("kmgt", m[2])))
	}
	if err != nil || f > 1<<53 {
		return 0, fmt.Errorf("%.40q is too large", s)
	}
	return int64(f), nil
}

// FormatSize writes n in the largest unit that divides it.
func FormatSize(n int64) string {
	unit := "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n /= 1024
		unit = next
	}
	return strconv.FormatInt(n, 10) + unit
}
