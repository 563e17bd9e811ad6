// SPDX-License-Identifier: MIT
// Test cases, model-labelled: every contract here takes ether and pays it out, and none is a Ponzi scheme.
// No model may learn from them.
pragma solidity ^0.8.20;

contract Escrow {
    struct Deal { address buyer; address seller; uint256 amount; }
    Deal[] public deals;

    function open(address seller) external payable {
        require(msg.value > 0);
        deals.push(Deal(msg.sender, seller, msg.value));
    }

    function release(uint256 id) external { require(msg.sender == deals[id].buyer); settle(id, deals[id].seller); }

    function refund(uint256 id) external { require(msg.sender == deals[id].seller); settle(id, deals[id].buyer); }

    function settle(uint256 id, address to) private {
        uint256 amount = deals[id].amount;
        deals[id].amount = 0;
        payable(to).transfer(amount);
    }
}

contract Splitter {
    address[] public payees;
    uint256[] public shares;

    constructor() {
        payees.push(msg.sender);
        payees.push(address(0xBEEF00));
        shares.push(70);
        shares.push(30);
    }

    receive() external payable {
        for (uint256 i; i < payees.length; i++) payable(payees[i]).transfer(msg.value * shares[i] / 100);
    }
}

// The outbid are refunded at once, from the same balance that the new bid has just joined.
contract Auction {
    address public seller = msg.sender;
    uint256 public end = block.timestamp + 7 days;
    address public leader;
    uint256 public best;

    function bid() external payable {
        require(block.timestamp < end && msg.value > best, "too late or too low");
        (address outbid, uint256 refund) = (leader, best);
        (leader, best) = (msg.sender, msg.value);
        if (outbid != address(0)) payable(outbid).transfer(refund);
    }

    function close() external {
        require(block.timestamp >= end);
        payable(seller).transfer(address(this).balance);
    }
}

contract Vault {
    mapping(address => uint256) public sharesOf;
    uint256 public totalShares;

    function deposit() external payable {
        uint256 minted = totalShares == 0 ? msg.value : msg.value * totalShares / (address(this).balance - msg.value);
        sharesOf[msg.sender] += minted;
        totalShares += minted;
    }

    function redeem(uint256 shares) external {
        uint256 amount = shares * address(this).balance / totalShares;
        sharesOf[msg.sender] -= shares;
        totalShares -= shares;
        payable(msg.sender).transfer(amount);
    }
}

// Pays by the clock, like a daily yield, but never more than was locked.
contract Vesting {
    struct Grant { uint256 total; uint256 start; uint256 taken; }
    mapping(address => Grant) public grants;

    function lock() external payable {
        require(grants[msg.sender].total == 0 && msg.value > 0);
        grants[msg.sender] = Grant(msg.value, block.timestamp, 0);
    }

    function release() external {
        Grant storage grant = grants[msg.sender];
        uint256 passed = block.timestamp - grant.start;
        uint256 due = (passed >= 365 days ? grant.total : grant.total * passed / 365 days) - grant.taken;
        grant.taken += due;
        payable(msg.sender).transfer(due);
    }
}

// Every third ticket draws a winner among the last three.
contract Raffle {
    address[] public players;

    function buyTicket() external payable {
        require(msg.value == 0.1 ether);
        players.push(msg.sender);
        if (players.length == 3) {
            uint256 draw = uint256(keccak256(abi.encodePacked(block.prevrandao, block.timestamp)));
            address winner = players[draw % 3];
            delete players;
            payable(winner).transfer(address(this).balance);
        }
    }
}

// Pays stored callers in a loop, but only what each gave.
contract Crowdfund {
    struct Pledge { address backer; uint256 amount; }
    Pledge[] public pledges;
    address public maker = msg.sender;
    uint256 public goal = 500 ether;
    uint256 public deadline = block.timestamp + 30 days;

    function pledge() external payable {
        require(block.timestamp < deadline && msg.value > 0);
        pledges.push(Pledge(msg.sender, msg.value));
    }

    function finish() external {
        require(block.timestamp >= deadline);
        if (address(this).balance >= goal) return payable(maker).transfer(address(this).balance);
        for (uint256 i; i < pledges.length; i++) payable(pledges[i].backer).transfer(pledges[i].amount);
        delete pledges;
    }
}

contract TipJar {
    address public owner = msg.sender;
    mapping(address => uint256) public tips;

    function tip(address creator) external payable {
        uint256 fee = msg.value / 50;
        tips[owner] += fee;
        tips[creator] += msg.value - fee;
    }

    function withdraw() external {
        uint256 amount = tips[msg.sender];
        tips[msg.sender] = 0;
        payable(msg.sender).transfer(amount);
    }
}

// Pays interest, but only from a reserve that its owner has funded.
contract FundedStaking {
    address public owner = msg.sender;
    uint256 public reserve;
    mapping(address => uint256) public staked;
    mapping(address => uint256) public since;

    function fund() external payable { require(msg.sender == owner); reserve += msg.value; }

    function stake() external payable {
        require(staked[msg.sender] == 0);
        staked[msg.sender] = msg.value;
        since[msg.sender] = block.timestamp;
    }

    function unstake() external {
        uint256 principal = staked[msg.sender];
        uint256 reward = principal * 5 * (block.timestamp - since[msg.sender]) / 36500 days;
        if (reward > reserve) reward = reserve;
        reserve -= reward;
        staked[msg.sender] = 0;
        payable(msg.sender).transfer(principal + reward);
    }
}

contract WrappedEther {
    mapping(address => uint256) public balanceOf;
    event Transfer(address indexed from, address indexed to, uint256 amount);

    receive() external payable { balanceOf[msg.sender] += msg.value; }

    function withdraw(uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        payable(msg.sender).transfer(amount);
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        emit Transfer(msg.sender, to, amount);
        return true;
    }
}
