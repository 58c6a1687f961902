// cgo allows no C definitions in a file that exports a function.
package main

import "C"

//export calledBack
func calledBack() {
	spin()
	sink++
}
