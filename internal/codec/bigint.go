package codec

import (
	"errors"
	"math/big"
)

// A big.Int is a CBOR integer where one can hold it, and otherwise its bytes
// under one of these tags. Either way, a negative n is stored as -1 - n.
// A CBOR library would add its whole encoder and decoder to every game, for this alone.
const tagBigPositive, tagBigNegative = 2, 3

func marshalBigInt(n *big.Int) ([]byte, error) {
	major, tag := majorUint, uint64(tagBigPositive)
	if n.Sign() < 0 {
		n, major, tag = new(big.Int).Not(n), majorNegative, tagBigNegative
	}
	if n.IsUint64() {
		return appendHead(nil, major, n.Uint64()), nil
	}
	return AppendBytes(appendHead(nil, majorTag, tag), n.Bytes()), nil
}

var errNoInteger = errors.New("the stored value is no integer")

func unmarshalBigInt(n *big.Int, data []byte) error {
	r := reader{data: data}
	it, fault := r.head()
	switch {
	case fault != nil:
		return errNoInteger
	case it.major() == majorUint || it.major() == majorNegative:
		n.SetUint64(it.n)
	case it.isTag(tagBigPositive) || it.isTag(tagBigNegative):
		digits, fault := r.head()
		if fault != nil || digits.major() != majorBytes {
			return errNoInteger
		}
		n.SetBytes(r.take(digits))
	case !it.isNil():
		return errNoInteger
	}
	if len(r.rest()) > 0 {
		return errNoInteger
	}
	if it.major() == majorNegative || it.isTag(tagBigNegative) {
		n.Not(n)
	}
	return nil
}
