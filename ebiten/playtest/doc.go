// Package playtest plays Fireflies in a real browser and on a real X server. It is
// apart from the game because a program that imports Ebitengine needs a display.
//
// To keep the screenshots, run its tests with -artifacts.
package playtest
