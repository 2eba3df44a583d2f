package platform

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Go turns a closed console, a log-off and a shutdown into SIGTERM.
func endingSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// timeGiven is a little under the five seconds after which Windows ends the process.
const timeGiven = 4500 * time.Millisecond

func saveAt(received os.Signal, listener Listener) error {
	if received != syscall.SIGTERM {
		return quit(listener)
	}
	// This is no deadline, since that would replace a shorter SessionEndLimit.
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	defer time.AfterFunc(timeGiven, func() { cancel(context.DeadlineExceeded) }).Stop()
	return listener.Moment(ctx, SessionEnd)
}

var (
	user32         = windows.NewLazySystemDLL("user32.dll")
	registerClass  = user32.NewProc("RegisterClassW")
	createWindow   = user32.NewProc("CreateWindowExW")
	destroyWindow  = user32.NewProc("DestroyWindow")
	defaultHandler = user32.NewProc("DefWindowProcW")
	getMessage     = user32.NewProc("GetMessageW")
	dispatch       = user32.NewProc("DispatchMessageW")
	postMessage    = user32.NewProc("PostMessageW")
)

const (
	wmClose      = 0x0010
	wmEndSession = 0x0016
	wmStop       = 0x8000 // WM_APP, the first message that is a program's own
)

// windowClass is WNDCLASSW.
type windowClass struct {
	style                              uint32
	handler                            uintptr
	classExtra, windowExtra            int32
	instance, icon, cursor, background windows.Handle
	menu, name                         *uint16
}

// windowMessage is MSG.
type windowMessage struct {
	window         uintptr
	message        uint32
	wParam, lParam uintptr
	time           uint32
	x, y           int32
	_              uint32
}

// answers holds each window's func(os.Signal). Go can make only so many
// callbacks, so all the windows share one.
var answers sync.Map

var classOnce = sync.OnceValues(func() (*windowClass, error) {
	class := &windowClass{handler: windows.NewCallback(handleMessage), name: windows.StringToUTF16Ptr("SavepointSession")}
	if err := windows.GetModuleHandleEx(0, nil, &class.instance); err != nil {
		return nil, err
	}
	if err := registerClass.Find(); err != nil { // as on Nano Server, which has no windows
		return nil, err
	}
	if atom, _, err := registerClass.Call(uintptr(unsafe.Pointer(class))); atom == 0 {
		return nil, err
	}
	return class, nil
})

// watchSystem keeps a hidden window. Windows tells a process that has loaded
// user32, as every game with a window has, of a log-off or shutdown only through
// its top-level windows. The game's own is not ours to listen to.
func watchSystem(answer func(os.Signal)) (stop func()) {
	var window uintptr
	made := make(chan error)
	go func() {
		// A window's messages come to the thread that made it, which ends with this goroutine.
		runtime.LockOSThread()
		var err error
		if window, err = newWindow(); err != nil {
			made <- err
			return
		}
		answers.Store(window, answer)
		made <- nil
		serve(window)
	}()
	if err := <-made; err != nil {
		log.Printf("savepoint: nothing will be saved at a log-off or shutdown, since no window could be made to hear of it: %v", err)
		return func() {}
	}
	// It does not wait, since the window may be waiting for a Then that closes the runtime.
	return func() { _, _, _ = postMessage.Call(window, wmStop, 0, 0) }
}

func newWindow() (uintptr, error) {
	class, err := classOnce()
	if err != nil {
		return 0, err
	}
	title := windows.StringToUTF16Ptr(fmt.Sprint("Savepoint ", os.Getpid()))
	window, _, err := createWindow.Call(0, uintptr(unsafe.Pointer(class.name)), uintptr(unsafe.Pointer(title)), 0, 0, 0, 0, 0, 0, 0, uintptr(class.instance), 0)
	if window == 0 {
		return 0, err
	}
	return window, nil
}

func serve(window uintptr) {
	m := new(windowMessage)
	for {
		if got, _, _ := getMessage.Call(uintptr(unsafe.Pointer(m)), 0, 0, 0); int32(got) <= 0 || m.message == wmStop {
			break
		}
		_, _, _ = dispatch.Call(uintptr(unsafe.Pointer(m)))
	}
	answers.Delete(window)
	_, _, _ = destroyWindow.Call(window)
}

func handleMessage(window, message, wParam, lParam uintptr) uintptr {
	switch uint32(message) {
	case wmEndSession:
		// wParam is zero if the shutdown has been called off. Once this returns, the process may be ended.
		if answer, found := answers.Load(window); found && uint32(wParam) != 0 {
			answer.(func(os.Signal))(syscall.SIGTERM)
		}
		return 0
	case wmClose:
		return 0 // the default would destroy the window, and the game may well play on
	}
	result, _, _ := defaultHandler.Call(window, message, wParam, lParam) // this agrees to WM_QUERYENDSESSION
	return result
}
