package supervisors

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// mailbox is an actor.Mailbox that drops nothing. The stock ones lose the message
// in hand at a panic, and all the others at a stop. This one keeps a message
// until it has been handled, and ends the requests that never will be.
//
// Whoever finds it idle runs the actor, so most messages cost no change of
// goroutine. Only a backlog goes to the dispatcher.
type mailbox[B any] struct {
	mu                         sync.Mutex
	running, suspended, closed bool
	user                       Line[*delivery[B]]
	system                     Line[any]
	invoker                    actor.MessageInvoker
	dispatcher                 actor.Dispatcher
}

// mostInOneGo bounds the messages of others that a sender stays to handle.
const mostInOneGo = 32

func (m *mailbox[B]) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.invoker, m.dispatcher = invoker, dispatcher
}

func (m *mailbox[B]) Start() {}

func (m *mailbox[B]) PostUserMessage(message any) { m.post(message.(*delivery[B])) }

func (m *mailbox[B]) post(d *delivery[B]) {
	m.mu.Lock()
	if m.closed {
		m.mu.Unlock()
		d.refuse()
		return
	}
	m.user.Push(d)
	m.unlockAndRun()
}

func (m *mailbox[B]) PostSystemMessage(message any) {
	m.mu.Lock()
	m.system.Push(message)
	m.unlockAndRun()
}

func (m *mailbox[B]) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.Len()
}

func (m *mailbox[B]) isEmpty() bool { return m.UserMessageCount() == 0 }

func (m *mailbox[B]) isIdle() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.running && !m.closed && m.user.Len() == 0
}

func (m *mailbox[B]) unlockAndRun() {
	if m.running {
		m.mu.Unlock()
		return
	}
	m.running = true
	m.runLocked()
}

// runLocked handles messages, the system's first. It starts with m.mu, and gives it up.
func (m *mailbox[B]) runLocked() {
	for range mostInOneGo {
		switch {
		case m.system.Len() > 0:
			m.invokeSystem(m.system.Pop())
		case m.user.Len() > 0 && !m.suspended:
			m.invokeUser(m.user.Front())
		default:
			m.running = false
			m.mu.Unlock()
			return
		}
	}
	m.mu.Unlock()
	m.dispatcher.Schedule(func() {
		m.mu.Lock()
		m.runLocked()
	})
}

// invokeSystem and invokeUser need m.mu, and give it up meanwhile.

func (m *mailbox[B]) invokeSystem(message any) {
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.suspended = true
	case *actor.ResumeMailbox:
		m.suspended = false
	default:
		m.mu.Unlock()
		defer m.mu.Lock()
		m.invoker.InvokeSystemMessage(message)
	}
}

func (m *mailbox[B]) invokeUser(d *delivery[B]) {
	m.mu.Unlock()
	again, err := m.try(d)
	if !again {
		d.end(err)
	}
	m.mu.Lock()
	if !again {
		m.user.Pop()
	}
}

func (m *mailbox[B]) try(d *delivery[B]) (again bool, givenUp error) {
	defer func() {
		if cause := recover(); cause != nil {
			givenUp = d.crashed(cause)
			again = givenUp == nil
			m.invoker.EscalateFailure(cause, d)
		}
	}()
	m.invoker.InvokeUserMessage(d)
	return false, nil
}

// close refuses the messages that wait, and all later ones.
func (m *mailbox[B]) close() {
	m.mu.Lock()
	m.closed = true
	refused := m.user.Drain()
	m.mu.Unlock()
	for _, d := range refused {
		d.refuse()
	}
}
