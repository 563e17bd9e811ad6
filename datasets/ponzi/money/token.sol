// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "common.sol";

uint constant UNIT = 1000e6;

// Money is a token with six decimals, whose address is in storage.
abstract contract Money is Owned {
    IERC20 public token = IERC20(address(0x1234));
    function take(uint amount) internal returns (uint) { charge(amount); return amount; }
    function charge(uint price) internal { require(token.transferFrom(msg.sender, address(this), price)); }
    function give(address to, uint amount) internal { token.transfer(to, amount); }
    function held() internal view returns (uint) { return token.balanceOf(address(this)); }
}
