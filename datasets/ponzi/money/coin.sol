// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "common.sol";

uint constant UNIT = 1 ether;

// Money is the chain's coin.
abstract contract Money is Owned {
    function take(uint) internal view returns (uint) { return msg.value; }
    function charge(uint price) internal view { require(msg.value == price, "Incorrect value"); }
    function give(address to, uint amount) internal { payable(to).transfer(amount); }
    function held() internal view returns (uint) { return address(this).balance; }
}
