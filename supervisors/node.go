package supervisors

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/messages"
)

// Node is an actor's place in the tree. It outlives the actor's crashes.
type Node struct {
	tree   *Tree
	parent *Node
	name   string
	inbox  inbox // nil for a node that only supervises

	mu        sync.Mutex
	current   *incarnation // nil between incarnations
	delivered bool         // the front request is with the actor
	held      bool
	stopped   error
	crashes   int // in a row
	children  map[*Node]struct{}
	unborn    []*Node
	respawn   *time.Timer

	// Used by the parent's actor only.
	spawnedBy *incarnation
	first     incarnation // nearly always the only one
}

// inbox is the part of an Actor that does not depend on its cargo.
type inbox interface {
	front() proto.Message // nil if empty; called under Node.mu
	serve()
	crashed(cause error)
	refuseAll()
}

var (
	spawnChildren = &messages.SpawnChildren{}
	retire        = &messages.Retire{}
)

// Child starts an actor that only supervises its own children.
func (n *Node) Child(name string) *Node {
	child := &Node{}
	n.adopt(child, name)
	return child
}

func (n *Node) adopt(child *Node, name string) {
	child.tree, child.parent, child.name = n.tree, n, name
	n.mu.Lock()
	defer n.mu.Unlock()
	if child.stopped = n.stopped; child.stopped != nil {
		return
	}
	if n.children == nil {
		n.children = map[*Node]struct{}{}
	}
	n.children[child] = struct{}{}
	n.askToSpawn(child)
}

// askToSpawn needs n.mu.
func (n *Node) askToSpawn(child *Node) {
	if n.unborn = append(n.unborn, child); len(n.unborn) == 1 {
		n.send(spawnChildren)
	}
}

// send needs n.mu, which keeps the actor from ending meanwhile.
func (n *Node) send(message proto.Message) bool {
	if n.current != nil {
		n.current.mailbox.PostUserMessage(message)
	}
	return n.current != nil
}

// deliver needs n.mu. An actor has one request at a time, so a crash costs
// nothing but another try.
func (n *Node) deliver() {
	if n.inbox == nil || n.delivered || n.held {
		return
	}
	if message := n.inbox.front(); message != nil {
		n.delivered = n.send(message)
	}
}

// Stop ends the actor and all below it. Requests that they have not begun, and
// later ones, end with reason.
func (n *Node) Stop(reason error) {
	if n.parent != nil {
		n.parent.mu.Lock()
		delete(n.parent.children, n)
		n.parent.mu.Unlock()
	}
	n.refuse(reason)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.send(retire)
}

func (n *Node) refuse(reason error) {
	n.mu.Lock()
	n.stopped = cmp.Or(n.stopped, reason)
	children := n.children
	n.children, n.unborn = nil, nil
	if n.respawn != nil {
		n.respawn.Stop()
	}
	n.mu.Unlock()
	if n.inbox != nil {
		n.inbox.refuseAll()
	}
	for child := range children {
		child.refuse(reason)
	}
}

// Outline describes an actor and those below it.
type Outline struct {
	Name     string
	Running  bool
	Children []Outline
}

// Outline returns the tree from n down, sorted by name.
func (n *Node) Outline() Outline {
	n.mu.Lock()
	outline := Outline{Name: n.name, Running: n.current != nil}
	children := slices.Collect(maps.Keys(n.children))
	n.mu.Unlock()
	slices.SortFunc(children, func(a, b *Node) int { return cmp.Compare(a.name, b.name) })
	for _, child := range children {
		outline.Children = append(outline.Children, child.Outline())
	}
	return outline
}
