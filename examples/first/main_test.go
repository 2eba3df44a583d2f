package main

import (
	"errors"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "first")
	for _, home := range []string{"XDG_DATA_HOME", "HOME", "AppData"} {
		err = errors.Join(err, os.Setenv(home, dir))
	}
	if err := errors.Join(err, os.Chdir(dir)); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

func Example() {
	main()
	main()
	// Output:
	// gold: 5
	// gold: 10
}
