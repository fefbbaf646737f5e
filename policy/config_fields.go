package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/text/units"
)

// A configField joins a setting to its place in one Config.
type configField struct {
	set    func(raw string) error // replaces a value, or adds to a list
	show   func() string          // never a secret
	clear  func()
	amount func() float64 // for limits only; 0 means no limit
	isText bool           // a file must give it in quotes
	isList bool
}

// A textRule checks text, and returns it in its usual form.
type textRule func(string) (string, error)

func textField(p *string, rule textRule) configField {
	return configField{
		isText: true,
		show:   func() string { return *p },
		clear:  func() { *p = "" },
		set: func(raw string) (err error) {
			*p, err = checkText(raw, rule)
			return err
		},
	}
}

// secretField shows only whether it is set.
func secretField(p *string, rule textRule) configField {
	f := textField(p, rule)
	f.show = func() string {
		if *p == "" {
			return ""
		}
		return "(set)"
	}
	return f
}

func listField(p *[]string, rule textRule) configField {
	return configField{
		isText: true,
		isList: true,
		show:   func() string { return strings.Join(*p, ", ") },
		clear:  func() { *p = nil },
		set: func(raw string) error {
			item, err := checkText(raw, rule)
			if err == nil && !slices.Contains(*p, item) {
				*p = append(*p, item)
			}
			return err
		},
	}
}

func envField(p *[]EnvVar) configField {
	return configField{
		isText: true,
		isList: true,
		clear:  func() { *p = nil },
		show: func() string {
			var names []string
			for _, v := range *p {
				names = append(names, v.Name)
			}
			return strings.Join(names, ", ")
		},
		set: func(raw string) error {
			name, value, literal := strings.Cut(raw, "=")
			if !variablePattern.MatchString(name) || strings.ContainsRune(value, 0) {
				return errors.New("must be NAME or NAME=VALUE, with only letters, digits and _ in NAME")
			}
			*p = slices.DeleteFunc(*p, func(v EnvVar) bool { return v.Name == name })
			*p = append(*p, EnvVar{Name: name, Literal: literal, Value: value})
			return nil
		},
	}
}

func switchField(p *bool) configField {
	return configField{
		show:  func() string { return strconv.FormatBool(*p) },
		clear: func() { *p = false },
		set: func(raw string) error {
			switch strings.ToLower(strings.TrimSpace(raw)) {
			case "true", "1", "yes", "on":
				*p = true
			case "false", "0", "no", "off":
				*p = false
			default:
				return fmt.Errorf("%.40q is neither true nor false", raw)
			}
			return nil
		},
	}
}

// offSwitchField is a switch that is on by default, and so is stored as whether it was turned off.
func offSwitchField(off *bool) configField {
	return configField{
		show:  func() string { return strconv.FormatBool(!*off) },
		clear: func() { *off = false },
		set: func(raw string) error {
			on := !*off
			err := switchField(&on).set(raw)
			*off = !on
			return err
		},
	}
}

// zeroRule says how a number is turned off.
type zeroRule int

const (
	neverOff  zeroRule = iota
	offByNone          // 0 is refused: for money it could as well mean "spend nothing"
	offByZero
)

func numberField[T ~int | ~int64 | ~float64](
	p *T, parse func(string) (T, error), format func(T) string, least, most T, zero zeroRule,
) configField {
	return configField{
		amount: func() float64 { return float64(*p) },
		clear:  func() { *p = 0 },
		show: func() string {
			if *p == 0 {
				return "none"
			}
			return format(*p)
		},
		set: func(raw string) error {
			raw = strings.TrimSpace(raw)
			if zero != neverOff && strings.EqualFold(raw, "none") {
				*p = 0
				return nil
			}
			n, err := parse(raw)
			isOff := n == 0 && zero == offByZero
			switch {
			case err != nil:
				return err
			case n == 0 && zero == offByNone:
				return errors.New(`0 could mean nothing or no limit: write an amount, or "none"`)
			case !isOff && (n < least || n > most):
				return fmt.Errorf("%s is not between %s and %s", format(n), format(least), format(most))
			}
			*p = n
			return nil
		},
	}
}

func countField(p *int, most int, zero zeroRule) configField {
	return numberField(p, units.Count, strconv.Itoa, 1, most, zero)
}

func decimalField(p *float64, least, most float64) configField {
	return numberField(p, units.Number, units.FormatNumber, least, most, neverOff)
}

func dollarField(p *float64, zero zeroRule) configField {
	parse := func(s string) (float64, error) { return units.Number(strings.TrimPrefix(s, "$")) }
	return numberField(p, parse, units.FormatNumber, 0.000001, 1e6, zero)
}

func timeField(p *time.Duration, zero zeroRule) configField {
	return numberField(p, units.Duration, units.FormatDuration, time.Millisecond, 168*time.Hour, zero)
}

func sizeField(p *int64, least, most int64) configField {
	return numberField(p, units.Size, units.FormatSize, least, most, neverOff)
}
