// Package facts gathers what the gate decides on.
package facts
