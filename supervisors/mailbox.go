package supervisors

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// mailbox is an actor.Mailbox that lives inside its actor and allocates nothing
// per message. The stock ones are five objects each, and with thousands of
// actors every one of them is a cache miss at each message and each collection.
type mailbox struct {
	mu                   sync.Mutex
	scheduled, suspended bool
	user, system         Line[any]
	invoker              actor.MessageInvoker
	dispatcher           *Pool
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.invoker, m.dispatcher = invoker, dispatcher.(*Pool)
}

func (m *mailbox) Start() {}

func (m *mailbox) PostUserMessage(message any) { m.post(&m.user, message) }

func (m *mailbox) PostSystemMessage(message any) { m.post(&m.system, message) }

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.Len()
}

func (m *mailbox) post(line *Line[any], message any) {
	m.mu.Lock()
	line.Push(message)
	wake := !m.scheduled
	m.scheduled = true
	m.mu.Unlock()
	if wake {
		m.dispatcher.push(m)
	}
}

// run handles messages until there are none, or other actors are due a turn.
func (m *mailbox) run() {
	for range m.dispatcher.Throughput() {
		message, isSystem := m.next()
		if message == nil {
			return
		}
		m.invoke(message, isSystem)
	}
	m.dispatcher.push(m)
}

func (m *mailbox) next() (message any, isSystem bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.system.Len() > 0 {
		switch message := m.system.Pop(); message.(type) {
		case *actor.SuspendMailbox:
			m.suspended = true
		case *actor.ResumeMailbox:
			m.suspended = false
		default:
			return message, true
		}
	}
	if m.scheduled = !m.suspended && m.user.Len() > 0; m.scheduled {
		return m.user.Pop(), false
	}
	return nil, false
}

func (m *mailbox) invoke(message any, isSystem bool) {
	defer func() {
		if cause := recover(); cause != nil {
			m.invoker.EscalateFailure(cause, message)
		}
	}()
	if isSystem {
		m.invoker.InvokeSystemMessage(message)
	} else {
		m.invoker.InvokeUserMessage(message)
	}
}
