// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IERC20 {
    function transfer(address to, uint amount) external returns (bool);
    function transferFrom(address from, address to, uint amount) external returns (bool);
    function balanceOf(address account) external view returns (uint);
    function mint(address to, uint amount) external;
}

abstract contract Owned {
    address public owner = msg.sender;
    modifier onlyOwner() { require(msg.sender == owner, "Ownable: caller is not the owner"); _; }
    function transferOwnership(address next) external onlyOwner { owner = next; }
}

function min(uint a, uint b) pure returns (uint) { return a < b ? a : b; }
