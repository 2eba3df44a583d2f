package sim

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/savepoint-runtime/savepoint"
)

// Form is one way to write a command.
type Form struct {
	// Usage has fixed words, <arguments>, [optional groups] and a last <argument>... that repeats.
	Usage string
	Help  string

	needs need
	check func(Command) error // unless nil, what the words alone do not settle
	run   func(*Session, *Step) *savepoint.Op
}

// need is what a command needs of the machine.
type need uint8

const (
	running       need = iota // an open runtime
	nothing                   // it also works while the machine is off
	simulatedDisk             // likewise, but not on real files
)

// form is a Form with a choice made for each optional group.
type form struct {
	*Form
	verb     string
	words    []string
	variadic bool
	ofGame   bool
}

// Forms returns the whole language, in the order of the manual.
func Forms() []Form {
	return slices.Concat(playerForms, gameForms, hookForms, machineForms, diskForms, syncForms, expectForms)
}

var formsByWord = sync.OnceValue(func() map[string][]*form {
	byWord := map[string][]*form{}
	for _, f := range Forms() {
		fixed, optional, _ := strings.Cut(f.Usage, " [")
		choices := [][]string{strings.Fields(fixed)}
		verb := strings.Join(slices.DeleteFunc(strings.Fields(fixed), func(word string) bool { return word[0] == '<' }), " ")
		for group := range strings.FieldsFuncSeq(strings.ReplaceAll(optional, "] [", "]"), func(r rune) bool { return r == ']' }) {
			for _, words := range choices {
				choices = append(choices, slices.Concat(words, strings.Fields(group)))
			}
		}
		ofGame := slices.ContainsFunc(gameForms, func(g Form) bool { return g.Usage == f.Usage })
		for _, words := range choices {
			byWord[words[0]] = append(byWord[words[0]], &form{&f, verb, words, strings.HasSuffix(words[len(words)-1], "..."), ofGame})
		}
	}
	// Where a word could be either, it is a fixed word and not an argument.
	for _, forms := range byWord {
		slices.SortStableFunc(forms, func(a, b *form) int { return b.fixedWords() - a.fixedWords() })
	}
	return byWord
})

func firstWords() []string { return slices.Sorted(maps.Keys(formsByWord())) }

func placeholder(word string) (name string, isArgument bool) {
	return strings.Trim(word, "<>."), word[0] == '<'
}

func (f *form) fixedWords() (n int) {
	for _, word := range f.words {
		if word[0] != '<' {
			n++
		}
	}
	return n
}

// distance is 0 for words that have the form's shape, and grows as they differ.
func (f *form) distance(words []string) (d int) {
	const perWord = 3
	for i, want := range f.words {
		if i >= len(words) {
			d += perWord
		} else if want[0] != '<' && !strings.EqualFold(words[i], want) {
			d += max(typos(words[i], want), 1)
		}
	}
	if !f.variadic {
		d += perWord * max(len(words)-len(f.words), 0)
	}
	return d
}
