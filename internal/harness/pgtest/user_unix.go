//go:build unix

package pgtest

import (
	"errors"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// unprivileged returns how to run the server's programs, which refuse root, and
// gives them dir. Their own process group keeps an interrupt from the janitor.
func unprivileged(dir string) (*syscall.SysProcAttr, error) {
	runAs := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() != 0 {
		return runAs, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	runAs.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return runAs, os.Chown(dir, uid, gid)
}
