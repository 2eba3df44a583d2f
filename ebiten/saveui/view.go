package saveui

import (
	"image"
	"image/color"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/text/v2"

	"github.com/savepoint-runtime/savepoint/ebiten/menu"
)

// view draws the menus, and remembers where their buttons went, for the mouse.
type view struct {
	*Style
	dst *ebiten.Image
	// line is the height of Body, and gap the space between two things.
	line, gap int

	screen   *menu.Screen
	firstRow int
	buttons  map[menu.Cursor]image.Rectangle
	pictures map[image.Image]*ebiten.Image
}

func (v *view) buttonAt(screen *menu.Screen, at image.Point) *menu.Cursor {
	for cursor, box := range v.buttons {
		if screen == v.screen && at.In(box) {
			return &cursor
		}
	}
	return nil
}

func (v *view) draw(dst *ebiten.Image, m *menu.Menus) {
	v.dst, v.line = dst, lineHeight(v.Body)
	v.gap = max(1, v.line/3)
	if m.Top() != v.screen {
		v.screen, v.firstRow, v.pictures = m.Top(), 0, map[image.Image]*ebiten.Image{}
	}
	v.buttons = map[menu.Cursor]image.Rectangle{}
	if v.screen != nil {
		fill(dst, dst.Bounds(), v.Shade)
		v.drawScreen()
	}
	v.drawNotices(m.Notices())
	v.drawIndicator(m)
}

// cut takes a strip off the top of a box.
func cut(box *image.Rectangle, height int) image.Rectangle {
	strip := *box
	strip.Max.Y = strip.Min.Y + height
	box.Min.Y += height
	return strip
}

func isCard(row menu.Row) bool { return row.Label != "" }

// heightOf includes the gap above the row.
func (v *view) heightOf(rows ...menu.Row) (height int) {
	for _, row := range rows {
		switch {
		case row.Note != "" || row.Picture != nil:
			height += v.line*7/2 + v.gap
		case isCard(row):
			height += v.line*11/4 + v.gap
		default:
			height += v.line*7/4 + v.gap
		}
	}
	return height
}

func (v *view) drawScreen() {
	s, bounds := v.screen, v.dst.Bounds()
	width := 22 * v.line
	if s.Entry != nil || slices.ContainsFunc(s.Rows, isCard) {
		width = 32 * v.line
	}
	width = min(max(width, widthOf(s.Title, v.Title)), 32*v.line, bounds.Dx()-3*v.line)
	body, problem := wrap(s.Text, v.Body, width), wrap(s.Problem, v.Body, width)
	title := lineHeight(v.Title) + 2*v.gap
	head := title + (len(body)+len(problem))*(v.line+2) + v.gap
	if s.Entry != nil {
		head += 2*v.line + v.gap
	}
	end := v.scroll(bounds.Dy() - head - 4*v.line)
	box := image.Rect(0, 0, width, head+v.heightOf(s.Rows[v.firstRow:end]...))
	box = box.Add(bounds.Size().Sub(box.Size()).Div(2))

	panel := box.Inset(-v.line)
	fill(v.dst, panel, v.Panel)
	fill(v.dst, cut(&panel, v.gap/2), v.Accent)
	write(v.dst, s.Title, v.Title, v.Text, cut(&box, title-v.gap), text.AlignCenter)
	cut(&box, v.gap)
	for _, line := range body {
		write(v.dst, line, v.Body, v.Faint, cut(&box, v.line+2), text.AlignCenter)
	}
	for _, line := range problem {
		write(v.dst, line, v.Body, v.Problem, cut(&box, v.line+2), text.AlignCenter)
	}
	cut(&box, v.gap)
	if s.Entry != nil {
		v.drawEntry(*s.Entry, cut(&box, 2*v.line))
		cut(&box, v.gap)
	}
	if end-v.firstRow < len(s.Rows) {
		x := box.Max.X + v.gap
		fill(v.dst, image.Rect(x, box.Min.Y+box.Dy()*v.firstRow/len(s.Rows), x+v.gap, box.Min.Y+box.Dy()*end/len(s.Rows)), v.Faint)
	}
	for r := v.firstRow; r < end; r++ {
		cut(&box, v.gap)
		v.drawRow(r, cut(&box, v.heightOf(s.Rows[r])-v.gap))
	}
}

// scroll brings the cursor's row into a height, and returns where the rows that fit end.
func (v *view) scroll(height int) (end int) {
	rows := v.screen.Rows
	end = min(v.screen.Cursor.Row+1, len(rows))
	v.firstRow = max(0, min(v.firstRow, end-1))
	for v.firstRow < end-1 && v.heightOf(rows[v.firstRow:end]...) > height {
		v.firstRow++
	}
	for end < len(rows) && v.heightOf(rows[v.firstRow:end+1]...) <= height {
		end++
	}
	return end
}

// drawEntry shows the end of a long entry, since that is where the player types.
func (v *view) drawEntry(entry string, box image.Rectangle) {
	fill(v.dst, box, v.Faint)
	fill(v.dst, box.Inset(1), v.Card)
	box = box.Inset(v.line / 2)
	shown := []rune(entry)
	for len(shown) > 0 && widthOf(string(shown), v.Body) > box.Dx() {
		shown = shown[1:]
	}
	write(v.dst, string(shown), v.Body, v.Text, box, text.AlignStart)
	x := box.Min.X + widthOf(string(shown), v.Body) + 1
	fill(v.dst, image.Rect(x, box.Min.Y, x+2, box.Max.Y), v.Accent)
}

func (v *view) drawRow(r int, box image.Rectangle) {
	row := v.screen.Rows[r]
	if isCard(row) {
		box = v.drawCard(row, box, r == v.screen.Cursor.Row)
	}
	span := box.Dx() + v.gap
	for b, button := range row.Buttons {
		at := menu.Cursor{Row: r, Button: b}
		place := image.Rect(box.Min.X+span*b/len(row.Buttons), box.Min.Y, box.Min.X+span*(b+1)/len(row.Buttons)-v.gap, box.Max.Y)
		back, ink := v.Button, v.Text
		if at == v.screen.Cursor {
			back, ink = v.Accent, v.OnAccent
		}
		fill(v.dst, place, back)
		write(v.dst, button.Label, v.Body, ink, place, text.AlignCenter)
		v.buttons[at] = place
	}
}

// drawCard returns the room that it has left for the row's buttons.
func (v *view) drawCard(row menu.Row, box image.Rectangle, chosen bool) image.Rectangle {
	fill(v.dst, box, v.Card)
	if chosen {
		fill(v.dst, image.Rect(box.Min.X, box.Min.Y, box.Min.X+v.gap/2, box.Max.Y), v.Accent)
	}
	box = box.Inset(v.gap)
	widest := 0
	for _, button := range row.Buttons {
		widest = max(widest, widthOf(button.Label, v.Body))
	}
	middle := (box.Min.Y + box.Max.Y) / 2
	buttons := image.Rect(box.Max.X-len(row.Buttons)*(widest+v.line+v.gap), middle-v.line*4/5, box.Max.X, middle+v.line*4/5)
	if row.Picture != nil {
		if v.pictures[row.Picture] == nil {
			v.pictures[row.Picture] = ebiten.NewImageFromImage(row.Picture)
		}
		frame := image.Rect(box.Min.X, box.Min.Y, box.Min.X+box.Dy()*16/9, box.Max.Y)
		drawInto(v.dst, v.pictures[row.Picture], frame)
		box.Min.X = frame.Max.X
	}
	box.Min.X, box.Max.X = box.Min.X+2*v.gap, buttons.Min.X-v.gap
	write(v.dst, row.Label, v.Body, v.Text, cut(&box, v.line+2), text.AlignStart)
	for _, line := range []string{row.Detail, row.Note} {
		write(v.dst, line, v.Small, v.Faint, cut(&box, lineHeight(v.Small)+2), text.AlignStart)
	}
	return buttons
}

func (v *view) drawNotices(notices []string) {
	area := v.dst.Bounds().Inset(v.gap)
	for _, notice := range notices {
		lines := wrap(notice, v.Small, area.Dx()-2*v.line)
		box := cut(&area, len(lines)*v.line+v.gap)
		if len(lines) == 1 {
			margin := (box.Dx()-widthOf(notice, v.Small))/2 - v.line
			box.Min.X, box.Max.X = box.Min.X+margin, box.Max.X-margin
		}
		fill(v.dst, box, v.Problem)
		cut(&box, v.gap/2)
		for _, line := range lines {
			write(v.dst, line, v.Small, v.OnAccent, cut(&box, v.line), text.AlignCenter)
		}
		cut(&area, v.gap)
	}
}

// drawIndicator puts three dots in the corner, which move during a save or a wait.
func (v *view) drawIndicator(m *menu.Menus) {
	state, label := m.Indicator()
	if state == menu.Hidden && !m.Waiting() {
		return
	}
	corner := v.dst.Bounds().Max.Sub(image.Pt(2*v.gap, 2*v.gap))
	box := image.Rectangle{Min: corner.Sub(image.Pt(widthOf(label, v.Small)+9*v.gap, v.line+v.gap)), Max: corner}
	fill(v.dst, box, v.Panel)
	moving, beat := state == menu.Saving || m.Waiting(), int(time.Now().UnixMilli()/200%3)
	for i := range 3 {
		var ink color.Color
		switch {
		case state == menu.NotSaved:
			ink = v.Problem
		case moving && i != beat:
			ink = v.Button
		default:
			ink = v.Accent
		}
		dot := box.Min.Add(image.Pt(v.gap+i*v.gap*2, v.line/2))
		fill(v.dst, image.Rectangle{Min: dot, Max: dot.Add(image.Pt(v.gap, v.gap))}, ink)
	}
	box.Min.X += 7 * v.gap
	write(v.dst, label, v.Small, v.Text, box, text.AlignStart)
}
