// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "common.sol";

uint constant UNIT = 100 ether;

// Money is a token whose address is immutable, called with the checks of a "safe transfer" library.
abstract contract Money is Owned {
    address public immutable token = address(uint160(block.number));
    function take(uint amount) internal returns (uint) { charge(amount); return amount; }
    function charge(uint price) internal { send(abi.encodeCall(IERC20.transferFrom, (msg.sender, address(this), price))); }
    function give(address to, uint amount) internal { send(abi.encodeCall(IERC20.transfer, (to, amount))); }
    function held() internal view returns (uint) { return IERC20(token).balanceOf(address(this)); }
    function send(bytes memory data) private {
        require(token.code.length > 0, "Address: call to non-contract");
        (bool ok, bytes memory answer) = token.call(data);
        require(ok && (answer.length == 0 || abi.decode(answer, (bool))), "SafeERC20: operation did not succeed");
    }
}
