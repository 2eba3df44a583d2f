// Package acceptance holds the black-box tests. They use a runtime as a game
// does, through its public API, mostly on a simulated disk and in virtual time.
package acceptance
