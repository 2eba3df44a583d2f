package actors

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

var rewrite = flag.Bool("rewrite", false, "write what the actors do into the transcripts, to be read before it is committed")

// TestTranscripts plays the files in testdata, whose README explains them.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			must(t, err)
			want := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
			var got []string
			synctest.Test(t, func(t *testing.T) { got = play(t, want) })
			if *rewrite {
				must(t, os.WriteFile(file, []byte(strings.Join(got, "\n")), 0o600))
			} else if d := cmp.Diff(want, got); d != "" {
				t.Errorf("%s (-want +got):\n%s", file, d)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const indent = "    "

// transcript is a file that is being played.
type transcript struct {
	*scene
	open []labelled

	mu      sync.Mutex
	lines   []string
	watched string
	fields  []string
	events  []string
	began   time.Time // when the current line did
}

type labelled struct {
	label string
	op    *Op
}

// play returns the lines with what really happened below each.
func play(t *testing.T, lines []string) []string {
	tr := &transcript{}
	defer tr.stop()
	for _, line := range lines {
		if strings.HasPrefix(line, indent) {
			continue
		}
		tr.locked(func() { tr.lines, tr.began = append(tr.lines, line), time.Now() })
		if line == "" || line[0] == '#' {
			continue
		}
		parts := lineForm.FindStringSubmatch(line)
		if op := tr.do(t, parts[1], parts[2]); parts[1] != "" {
			tr.open = append(tr.open, labelled{parts[1], op})
		}
		comeToRest()
		tr.printEnded()
	}
	return tr.lines
}

var (
	lineForm    = regexp.MustCompile(`^(?:(\w+): )?(.*)$`)
	messageForm = regexp.MustCompile(`^(?:(\w+) )?-> ([^{]+) (\w+)\{(.*)\}$`)
)

func (tr *transcript) locked(change func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	change()
}

func (tr *transcript) print(format string, args ...any) {
	tr.locked(func() { tr.lines = append(tr.lines, indent+fmt.Sprintf(format, args...)) })
}

// stop ends the runtime, if there is one, with nothing more printed.
func (tr *transcript) stop() {
	tr.locked(func() { tr.watched, tr.fields, tr.events = "", nil, nil })
	if tr.open = nil; tr.scene != nil {
		tr.disk.set("works", "")
		tr.abort()
	}
}

// do carries out one line, and returns its Op if it has one.
func (tr *transcript) do(t *testing.T, label, line string) *Op {
	if parts := messageForm.FindStringSubmatch(line); parts != nil {
		kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("savepoint." + parts[3]))
		must(t, err)
		message := kind.New().Interface()
		must(t, prototext.Unmarshal([]byte(parts[4]), message))
		return tr.send(label, parts[1], parts[2], message)
	}
	verb, rest, _ := strings.Cut(line, " ")
	switch words := strings.Fields(rest); verb {
	case "start":
		tr.stop()
		tr.scene = startScene(t, words, supervisors.Probes{Handled: tr.handled, Listed: true}, tr.print)
	case "watch":
		tr.locked(func() { tr.watched = rest })
	case "fields":
		tr.locked(func() { tr.fields = words })
	case "events":
		tr.events = words
	default:
		return tr.act(verb, words)
	}
	return nil
}

// send sends a message as the runtime's own calls would, with an Op if it has a label.
func (tr *transcript) send(label, sender, to string, message proto.Message) (op *Op) {
	if label != "" {
		op = tr.requests.Begin(label, "")
	}
	request := envelope{Message: message, Op: op}
	if sender != "" {
		request.Beside.sender = tr.handle(sender)
	}
	switch message.(type) {
	case *messages.OpenRecord, *messages.LoadRecord, *messages.ResetRecord, *messages.RestoreRecord:
		if to != "coordinator" { // which makes the handle busy itself
			request.Op = &Op{}
			request.Beside.sender.Loading(request.Op, op)
		}
	case *messages.SlotJob:
		request.Beside.root = tr.Game.Root()
	}
	tr.actor(to, message).Send(request)
	return op
}

// plainName leaves out a shard's number, which differs from run to run.
func plainName(actor string) string {
	if strings.HasPrefix(actor, "shard ") {
		return "shard"
	}
	return actor
}

func (tr *transcript) handled(actor string, message proto.Message, sent []supervisors.Sent) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if plainName(actor) != tr.watched {
		return
	}
	line := indent + "got " + tr.format(message)
	if after := time.Since(tr.began).Round(time.Millisecond); after > 0 {
		line += fmt.Sprintf(" after %v", after)
	}
	tr.lines = append(tr.lines, line)
	for _, s := range sent {
		tr.lines = append(tr.lines, fmt.Sprintf("%s  -> %s %s", indent, plainName(s.To), tr.format(s.Message)))
	}
}

func (tr *transcript) format(message proto.Message) string {
	return fmt.Sprintf("%s{%s}", proto.MessageName(message).Name(), tr.formatFields(message.ProtoReflect()))
}

// formatFields shows only the fields that the file has asked for, and the messages
// around them. Package prototext will not do, as it varies its spacing on purpose.
func (tr *transcript) formatFields(m protoreflect.Message) string {
	var shown []string
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		if !m.Has(field) || field.IsMap() {
			continue
		}
		name, value := string(field.Name()), m.Get(field)
		text, wanted := value.String(), slices.Contains(tr.fields, name)
		switch {
		case field.IsList():
			text = fmt.Sprintf("(%d)", value.List().Len())
		case field.Message() != nil:
			inner := tr.formatFields(value.Message())
			text, wanted = "{"+inner+"}", wanted || inner != ""
		case field.Enum() != nil:
			text = string(field.Enum().Values().ByNumber(value.Enum()).Name())
		case field.Kind() == protoreflect.StringKind:
			text = strconv.Quote(text)
		}
		if wanted {
			shown = append(shown, name+":"+text)
		}
	}
	return strings.Join(shown, " ")
}

// printEnded comes once all is at rest, since goroutines end Ops in any order.
func (tr *transcript) printEnded() {
	for len(tr.heard) > 0 {
		e := <-tr.heard
		if crash, crashed := e.(event.ActorRestarted); crashed {
			tr.print("%v", crash.Err)
		} else if name := reflect.TypeOf(e).Name(); slices.Contains(tr.events, name) {
			tr.print("event %s", name)
		}
	}
	tr.open = slices.DeleteFunc(tr.open, func(l labelled) bool {
		if !l.op.IsOpen() {
			tr.print("%s: %s", l.label, outcome(l.op.Err()))
		}
		return !l.op.IsOpen()
	})
}

// outcome names an error's sentinel, so that its wording may change.
func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	for _, sentinel := range []error{
		errs.Busy, errs.NotFound, errs.InvalidInput, errs.Damaged, errs.StorageFailed, errs.LowStorage, errs.SignedOut,
		errs.RunEnded, errs.Blocked, errs.InUse, errs.TakenOver, errs.NoGame, errs.Overloaded, errs.Closed,
	} {
		if errors.Is(err, sentinel) {
			return "error, " + sentinel.Error()
		}
	}
	return "error, " + err.Error()
}
