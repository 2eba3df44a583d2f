package main

import (
	"bufio"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// adminPages is a running "savepoint admin", and the last page that it gave.
type adminPages struct {
	process    *exec.Cmd
	home, last *url.URL
	body       string
}

type pagesKey struct{}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)

// usePages takes "start ARGS...", "stop", "get ADDRESS STATUS [HOST]" or
// "submit STATUS NAME=VALUE...". The last two put the page on stdout.
func usePages(ts *testscript.TestScript, _ bool, args []string) {
	p := ts.Value(pagesKey{}).(*adminPages)
	switch args[0] {
	case "start":
		p.start(ts, args[1:])
	case "stop":
		// Windows has no interrupt to send.
		if p.process.Process.Signal(os.Interrupt) == nil {
			ts.Check(p.process.Wait())
		}
		p.kill()
	case "get":
		address, err := p.home.Parse(args[1])
		ts.Check(err)
		r, err := http.NewRequest(http.MethodGet, address.String(), nil)
		ts.Check(err)
		r.Host = strings.Join(args[3:], "")
		p.fetch(ts, r, args[2])
	case "submit":
		form := url.Values{}
		for _, match := range hiddenField.FindAllStringSubmatch(p.body, -1) {
			form.Set(match[1], html.UnescapeString(match[2]))
		}
		for _, field := range args[2:] {
			name, value, _ := strings.Cut(field, "=")
			form.Set(name, value)
		}
		r, err := http.NewRequest(http.MethodPost, p.last.String(), strings.NewReader(form.Encode()))
		ts.Check(err)
		r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"same-origin"}}
		p.fetch(ts, r, args[1])
	}
}

func (p *adminPages) start(ts *testscript.TestScript, args []string) {
	p.process = exec.Command("savepoint", append([]string{"admin"}, args...)...)
	p.process.Dir, p.process.Stderr = ts.MkAbs("."), os.Stderr
	p.process.Env = append(os.Environ(), "GORACE="+ts.Getenv("GORACE"))
	out, err := p.process.StdoutPipe()
	ts.Check(err)
	ts.Check(p.process.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	ts.Check(err)
	p.home, err = url.Parse(strings.TrimSpace(strings.TrimPrefix(line, "Open ")))
	ts.Check(err)
	if p.home.Hostname() != "127.0.0.1" || len(p.home.Path) < 20 {
		ts.Fatalf("it says %q", line)
	}
}

func (p *adminPages) kill() {
	if p.process != nil && p.process.Process != nil && p.process.ProcessState == nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
	}
}

func (p *adminPages) fetch(ts *testscript.TestScript, r *http.Request, status string) {
	response, err := http.DefaultClient.Do(r)
	ts.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ts.Check(err)
	p.last, p.body = response.Request.URL, string(body)
	_, _ = ts.Stdout().Write(body)
	if response.StatusCode != number(status) {
		ts.Fatalf("the status is %d", response.StatusCode)
	}
}
