package detect

// escapeEnd returns the end of the terminal's escape sequence at i, as ECMA-48 lays them out. An ESC counts
// even when its sequence is broken. A C1 control counts only with a whole one, since text that was
// decoded with the wrong character set is full of them.
func (s *scan) escapeEnd(i int, first rune) int {
	opener := s.at(i + 1)
	if first != escape {
		opener -= 0x40 // Each C1 control stands for ESC and a letter.
	}
	end, whole := i, false
	switch opener {
	case '[':
		end, whole = s.finalByte(i+2, '?')
	case ']', 'P', 'X', '^', '_':
		end, whole = s.controlString(i + 2)
	default:
		if first == escape {
			end, _ = s.finalByte(i+1, '/')
		}
	}
	if first != escape && !whole {
		return i
	}
	return end
}

// finalByte passes over parameters, which are the bytes from the space to last, and the byte that ends them.
func (s *scan) finalByte(i int, last byte) (end int, whole bool) {
	for s.at(i) >= ' ' && s.at(i) <= last {
		i++
	}
	if s.at(i) > last && s.at(i) <= '~' {
		return i + 1, true
	}
	return i, false
}

// controlString returns the end of the string at start and its terminator, or start if it has none.
// It stops at the next escape, so no byte is read for two.
func (s *scan) controlString(start int) (end int, whole bool) {
	for i := start; i < len(s.text); i++ {
		switch b, next := s.text[i], s.at(i+1); {
		case b == '\a':
			return i + 1, true
		case b == escape && next == '\\', b == 0xc2 && next == 0x9c:
			return i + 2, true
		case b == escape, b == 0xc2 && next >= 0x80 && next <= 0x9f:
			return start, false
		}
	}
	return start, false
}
