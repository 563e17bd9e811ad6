# A queue that pays half as much again. Model-labelled. queue.hex is from `vyper queue.vy`, version 0.4.3.
struct E:
    who: address
    owed: uint256
q: public(HashMap[uint256, E])
head: public(uint256)
tail: public(uint256)
RATE: immutable(uint256)
@deploy
def __init__():
    RATE = 150
@external
@payable
def invest():
    assert msg.value >= 10**16
    self.q[self.tail] = E(who=msg.sender, owed=msg.value*RATE//100)
    self.tail += 1
    for i: uint256 in range(10):
        e: E = self.q[self.head]
        if self.head >= self.tail or self.balance < e.owed:
            break
        self.head += 1
        send(e.who, e.owed)
