package eval

// Abandon releases what a call still held when its queue abandoned it. It is collective.
func (m *Machine) Abandon() {
	m.debt.nest = nil
	m.releaseScratch()
}
