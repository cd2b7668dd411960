// One counter, through cgo.
package main

// #cgo pkg-config: sde
// #include <sde.h>
// #include <stdlib.h>
import "C"

import "unsafe"

func main() {
	var misses unsafe.Pointer
	library := C.papi_sde_init(C.CString("Cache"))

	C.papi_sde_create_counter(library, C.CString("misses"), C.PAPI_SDE_DELTA, &misses)
	// Only this libsde has units, so the program does not link against stock by mistake.
	C.sde_set_unit(library, C.CString("misses"), C.CString("lines"))
	for i := 0; i < 250; i++ {
		C.papi_sde_inc_counter(misses, 1)
	}
	// Go's own exit skips C's exit handlers, where tools take their last reading.
	C.exit(0)
}
