package pages

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// How much of a tree one page shows.
const (
	membersPerPage = 100
	membersInside  = 12 // of a value that is not the page's own
	deepestInside  = 4
	nodesPerPage   = 1500
	textPerPage    = 16 << 10
	bytesPerPage   = 4 << 10
)

// node is a value in a tree.
type node struct {
	Key, Path string
	shown
	// Href leads to the value's own page, if this one does not show all of it.
	Href string
	// Edit is set if the visitor can change it.
	Edit    string
	Members []node
	Open    bool
	// Glimpse is shown in place of the members while they are folded.
	Glimpse string
}

// shown is a value in a few words.
type shown struct {
	Text string
	// Class is the value's form, or "summary" if Text only describes it.
	Class   string
	Variant string
	// Cut says that there is more of a text or of bytes.
	Cut bool
}

func describe(b state.Branch) shown {
	variant, bare := b.Value.Variant()
	s := shown{Class: "summary", Variant: variant}
	length, exact := b.Len()
	switch form := bare.Form(); {
	case b.IsTable() && !exact:
		s.Text = "table of about " + count(length, "row")
	case b.IsTable():
		s.Text = "table of " + count(length, "row")
	case b.Value == nil, form == codec.Map, form == codec.Graph:
		s.Text = count(length, "entry")
	case form == codec.List:
		s.Text = "list of " + count(length, "item")
	case b.IsProtobuf():
		s.Text, s.Cut = "protobuf message of "+size(int64(length)), length > 0
	case form == codec.Bytes:
		s.Text, s.Cut = size(int64(length)), length > 0
	case form == codec.Text:
		s.Text, s.Class = short(string(bare.Content()[:min(length, 8*shortLength)])), "text"
		s.Cut = strings.HasSuffix(s.Text, "…")
	case form == codec.Nil:
		s.Text = "nil"
	default:
		s.Text, s.Class = short(strings.Trim(bare.JSON(), `"`)), strings.ReplaceAll(string(form), " ", "-")
	}
	return s
}

// summarise is describe, but shows what a small list or map holds.
func summarise(b state.Branch) shown {
	s := describe(b)
	if b.Value != nil && b.HasMembers() && len(b.Value) <= 2<<10 {
		s.Text, s.Class, s.Variant = visible(b.Value.JSON()), "json", ""
	}
	return s
}

// tree makes the nodes of one page.
type tree struct {
	// at returns the address of the page of the value at a path, and edit, unless
	// nil, that of its form.
	at, edit func(state.Path) string
	checked  bool
	nodes    int
}

func (t *tree) node(path state.Path, b state.Branch, depth int) (n node, err error) {
	t.nodes++
	n = node{Key: short(codec.UnmarkKey(b.Key)), Path: short(path.String()), shown: describe(b), Edit: t.editLink(path, b)}
	if n.Cut {
		n.Href = t.at(path)
	}
	if length, _ := b.Len(); !b.HasMembers() || length == 0 {
		return n, nil
	}
	if depth >= deepestInside || t.nodes >= nodesPerPage {
		n.Href = t.at(path)
		return n, nil
	}
	members, next, err := b.Page(nil, membersInside)
	if err != nil {
		return n, err
	}
	if next != nil {
		n.Href = t.at(path)
	}
	n.Members, err = t.members(path, members, depth+1)
	return n, err
}

func (t *tree) members(path state.Path, members []state.Branch, depth int) (nodes []node, err error) {
	nodes = make([]node, len(members))
	for i, member := range members {
		if nodes[i], err = t.node(path.Then(member.Key), member, depth); err != nil {
			return nil, err
		}
		// Near the top, and among few others, a value starts unfolded.
		nodes[i].Open = depth < 2 && len(members) < membersInside
		if !nodes[i].Open && nodes[i].Members != nil {
			nodes[i].Glimpse = glimpse(nodes[i].Members)
		}
	}
	return nodes, nil
}

// glimpse lists the first few members that hold no others.
func glimpse(members []node) string {
	const most = 3
	var words []string
	for _, member := range members {
		if member.Class != "summary" && len(words) < most {
			words = append(words, member.Key+" "+member.Text)
		}
	}
	return strings.Join(words, " · ")
}

func (t *tree) editLink(path state.Path, b state.Branch) string {
	if t.edit == nil || state.CheckTypable(b.Value, t.checked) != nil {
		return ""
	}
	return t.edit(path)
}

// valuesPage is a record, or a value in it.
type valuesPage struct {
	// Done is the change that the visitor has just made, if any.
	Done *entry
	// Missing says why there is nothing to show.
	Missing error
	Gone    bool
	present
	// Version is set for an earlier one, or a backup's copy.
	Version *version
	Trail   []tab
	Self    node
	// Content is set for a value that holds no others.
	Content string
	// Jump has the fields of the form that goes to a row.
	Jump        [][2]string
	First, Next string
}

func (v *visit) values() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	path, err := state.ParsePath(v.query.Get("path"))
	if err != nil {
		return err
	}
	page := valuesPage{Done: v.justDone(h)}
	if id := v.query.Get("version"); id != "" {
		if page.Version, err = v.version(h, id); err != nil {
			return err
		}
		page.Body = page.Version.Body
	} else if page.present, page.Missing = v.presentOf(h, path.Then(v.query.Get("from"))); page.Missing != nil {
		page.Gone = errors.Is(page.Missing, errs.NotFound)
		status, _ := troubleOf(page.Missing)
		return v.showWith(status, "values", h.Name, page)
	}
	if err := v.fill(&page, h, path); err != nil {
		return err
	}
	return v.show("values", h.Name, page)
}

func (v *visit) fill(page *valuesPage, h *heading, path state.Path) error {
	top, err := page.Browse()
	if err != nil {
		return err
	}
	b, err := top.Find(path)
	if err != nil {
		return err
	}
	version := v.query.Get("version")
	from := func(path state.Path, from string) string {
		return h.Link("record", "path", path.String(), "version", version, "from", from)
	}
	t := &tree{checked: v.game != nil, at: func(path state.Path) string { return from(path, "") }}
	if v.frame.CanChange() && page.Version == nil && page.Unloadable == nil && history.CheckChangeable(h.key, h.Header) == nil {
		t.edit = func(path state.Path) string { return h.Link("edit", "path", path.String()) }
	}
	page.Trail = []tab{{"All values", t.at(nil), len(path) == 0}}
	for i, step := range path {
		page.Trail = append(page.Trail, tab{short(codec.UnmarkKey(step)), t.at(path[:i+1]), i == len(path)-1})
	}
	page.Self = node{Path: short(path.String()), shown: describe(b), Edit: t.editLink(path, b)}
	start := v.query.Get("from")
	var next string
	if b.HasMembers() {
		next, err = page.fillMembers(t, path, b, start)
	} else {
		page.Content, next = contentFrom(b.Value, start)
	}
	if start != "" {
		page.First = t.at(path)
	}
	if next != "" {
		page.Next = from(path, next)
	}
	if b.IsTable() && (next != "" || start != "") {
		for _, name := range []string{"account", "world", "local", "version", "path"} {
			if value := v.query.Get(name); value != "" {
				page.Jump = append(page.Jump, [2]string{name, value})
			}
		}
	}
	return err
}

func (page *valuesPage) fillMembers(t *tree, path state.Path, b state.Branch, start string) (next string, err error) {
	var first *string
	if start != "" {
		first = &start
	}
	members, after, err := b.Page(first, membersPerPage)
	if err != nil {
		return "", err
	}
	if after != nil {
		next = *after
	}
	page.Self.Members, err = t.members(path, members, 0)
	return next, err
}

// contentFrom returns one page of a text or of bytes, from an offset, and the next offset if any.
func contentFrom(value codec.Stored, start string) (content, next string) {
	data, perPage := value.Content(), bytesPerPage
	if value.Form() == codec.Text {
		perPage = textPerPage
	} else if value.Form() != codec.Bytes {
		return visible(value.JSON()), ""
	}
	offset, _ := strconv.Atoi(start) // anything else is the start
	offset = min(max(offset, 0), len(data))
	end := min(offset+perPage, len(data))
	if end < len(data) {
		next = strconv.Itoa(end)
	}
	if value.Form() == codec.Text {
		return strings.ReplaceAll(visible(string(data[offset:end])), `\n`, "\\n\n"), next
	}
	return hex.Dump(data[offset:end]), next
}
