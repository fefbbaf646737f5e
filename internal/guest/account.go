//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	usualName      = "agent"
	maxAccountFile = 64 << 10 // both must fit in one reply
)

// accountFile is the text of /etc/passwd or /etc/group.
type accountFile string

// readAccounts fails for a file that is there and cannot be read whole, since that one must not be replaced.
func readAccounts(path string) (accountFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > maxAccountFile:
		return "", fs.ErrInvalid
	}
	data, err := os.ReadFile(path)
	return accountFile(data), err
}

// nameOf returns "" for an id that has no entry.
func (f accountFile) nameOf(id int) string {
	for line := range strings.Lines(string(f)) {
		fields := strings.Split(line, ":")
		if len(fields) > 3 && fields[2] == strconv.Itoa(id) && !strings.HasPrefix(line, "#") {
			return fields[0]
		}
	}
	return ""
}

// with adds an entry for id, under a name that is free, unless there is one. rest is the fields after the id.
func (f accountFile) with(id int, rest string) []byte {
	if f.nameOf(id) != "" {
		return []byte(f)
	}
	lines := slices.Collect(strings.Lines(string(f)))
	name := usualName
	for slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") }) {
		name += "-box"
	}
	if f != "" && !strings.HasSuffix(string(f), "\n") {
		f += "\n"
	}
	return fmt.Appendf([]byte(f), "%s:x:%d:%s\n", name, id, rest)
}

// nameUser puts the user's name in the environment. For a user that has none, it
// returns the account files that would give it one: only the host can write those.
func (g *guest) nameUser() (*link.Accounts, error) {
	passwd, passwdErr := readAccounts(link.PasswdPath)
	if name := passwd.nameOf(os.Getuid()); name != "" && !strings.ContainsRune(name, 0) {
		return nil, errors.Join(os.Setenv("USER", name), os.Setenv("LOGNAME", name))
	}
	group, groupErr := readAccounts(link.GroupPath)
	if passwdErr == nil && groupErr == nil {
		return &link.Accounts{
			Passwd: passwd.with(os.Getuid(), fmt.Sprintf("%d::%s:%s", os.Getgid(), g.home, loginShell())),
			Group:  group.with(os.Getgid(), ""),
		}, nil
	}
	return nil, nil
}

func loginShell() string {
	if _, err := os.Stat("/bin/bash"); err == nil {
		return "/bin/bash"
	}
	return "/bin/sh"
}
