// SPDX-License-Identifier: MIT
// The demo's model-written contracts. Each one's runtime code is in the .hex file of its name.
pragma solidity ^0.8.20;

interface Token {
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

// A Ponzi scheme in a token. It pays 2% a day and three levels of referrers, and has no income but deposits.
contract TokenScheme {
    struct Investor { uint256 deposited; uint256 earned; uint256 since; address referrer; }

    Token constant TOKEN = Token(0x1111111111111111111111111111111111111111);
    address public owner = msg.sender;
    mapping(address => Investor) public investors;

    function invest(address referrer, uint256 amount) external {
        require(TOKEN.transferFrom(msg.sender, address(this), amount));
        require(TOKEN.transfer(owner, amount / 10));
        Investor storage investor = accrue();
        investor.deposited += amount;
        if (investor.referrer == address(0) && referrer != msg.sender) investor.referrer = referrer;
        address upline = investor.referrer;
        for (uint256 level = 0; level < 3 && upline != address(0); level++) {
            require(TOKEN.transfer(upline, amount * (5 - 2 * level) / 100));
            upline = investors[upline].referrer;
        }
    }

    function withdraw() external {
        Investor storage investor = accrue();
        uint256 amount = investor.earned;
        investor.earned = 0;
        require(TOKEN.transfer(msg.sender, amount));
    }

    function accrue() private returns (Investor storage investor) {
        investor = investors[msg.sender];
        investor.earned += investor.deposited * 2 * (block.timestamp - investor.since) / 100 days;
        investor.since = block.timestamp;
    }
}

// It takes deposits, and only its manager can move them. The code cannot show what the manager does with them.
contract ManagedAccount {
    address public manager = msg.sender;
    mapping(address => uint256) public deposits;

    function deposit() external payable {
        deposits[msg.sender] += msg.value;
    }

    function pay(address payable to, uint256 amount) external {
        require(msg.sender == manager);
        to.transfer(amount);
    }
}
